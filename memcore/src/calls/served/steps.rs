//! A transaction as one request: calls, each with what the caller expects of it.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Answer, Bearer, members, replay};
use crate::api::{Memory, Transaction, catch_panic};
use crate::calls::arguments::Arguments;
use crate::calls::run;
use crate::calls::table::{Handle, HandleKind, Operation};
use crate::model::{Error, ErrorKind, Result, limits};

/// If another writer comes between the steps and the commit, they are run again, this often.
const ATTEMPTS: usize = 8;

#[derive(Deserialize)]
struct Step {
    call: String,
    expect: Option<Value>,
    expect_error: Option<ErrorKind>,
    #[serde(flatten)]
    arguments: Map<String, Value>,
}

impl Bearer {
    /// Makes the calls in `steps` as one transaction, and answers with the records written.
    ///
    /// A step is a JSON call. With `expect`, its answer must have those members with those values.
    /// With `expect_error`, it must fail with that kind.
    ///
    /// # Errors
    /// `Conflict` if an expectation is not met, or else those of a step. Nothing is then written.
    pub fn transact(&self, arguments: Value) -> Result<Answer> {
        catch_panic(|| {
            self.check_has_identity()?;
            let members = members(arguments)?;
            let once = self.fingerprint(true, &["transaction"], &members)?;
            let mut arguments = Arguments::named("transaction", members);
            let steps: Vec<Step> = arguments.take("steps")?;
            arguments.finish()?;
            limits::check("the transaction", steps.len(), limits::REQUEST_STEPS, "steps")?;
            let permitted = |step: Step| {
                self.permitted(HandleKind::Transaction, &step.call).map(|it| (it, step))
            };
            let steps = steps.into_iter().map(permitted).collect::<Result<Vec<_>>>()?;

            let store = self.store.serving(self.request(once));
            let memory = store.memory(self.identity()?)?;
            let outcome = commit(&memory, &steps);
            replay::or(&store, outcome, |ids| replay::records(ids, |id| memory.get(id)))
        })
    }
}

fn commit(memory: &Memory, steps: &[(&Operation, Step)]) -> Result<Value> {
    let mut attempts = 1..ATTEMPTS;
    loop {
        let mut transaction = memory.transaction()?;
        for (number, (operation, step)) in (1..).zip(steps) {
            (step.take(operation, &mut transaction))
                .map_err(|error| error.about(&format!("step {number}")))?;
        }
        match transaction.commit() {
            Err(error) if error.kind() == ErrorKind::Conflict && attempts.next().is_some() => {}
            written => return written.map(|records| json!(records)),
        }
    }
}

impl Step {
    fn take(&self, operation: &Operation, transaction: &mut Transaction) -> Result<()> {
        let arguments = Arguments::named(&self.call, self.arguments.clone());
        let unmet = |what: &str| {
            Error::conflict(format!("`{}` {what}", self.call))
                .with_hint("read again, and send the transaction with what you find")
        };
        match (run(operation, Handle::Transaction(transaction), arguments), self.expect_error) {
            (Err(error), Some(kind)) if error.kind() == kind => Ok(()),
            (Err(error), _) if error.kind() == ErrorKind::NotFound && self.expect.is_some() => {
                Err(unmet("found nothing"))
            }
            (Err(error), _) => Err(error),
            (Ok(_), Some(kind)) => Err(unmet(&format!("did not fail with {kind}"))),
            (Ok(answer), None) if self.expect.as_ref().is_none_or(|it| meets(&answer, it)) => {
                Ok(())
            }
            (Ok(_), None) => Err(unmet("did not give what was expected")),
        }
    }
}

/// Returns true if `answer` equals `expected`, but for members that `expected` leaves out.
fn meets(answer: &Value, expected: &Value) -> bool {
    match (answer, expected) {
        (Value::Object(answer), Value::Object(expected)) => {
            expected.iter().all(|(name, it)| answer.get(name).is_some_and(|has| meets(has, it)))
        }
        (Value::Array(answer), Value::Array(expected)) => {
            answer.len() == expected.len() && answer.iter().zip(expected).all(|(a, b)| meets(a, b))
        }
        _ => answer == expected,
    }
}
