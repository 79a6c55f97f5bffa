//! Nobody passes for the operator, and the operator's work names whom it was for.

use memcore::{Identity, LogFilter};

use crate::support::*;

#[test]
fn no_name_passes_for_the_operator() {
    let fixture = Fixture::new();
    let shop = || Identity::new().workspace("shop");
    let operator = |identity| fixture.store.admin().memory(identity).unwrap();
    let cases = [
        (operator(shop()), "operator", "the operator"),
        (operator(shop().user("maria")), "operator for maria", r#"the operator for "maria""#),
        (fixture.agent("operator"), r#"agent "operator" (me)"#, r#""operator""#),
        (fixture.agent("the operator"), "the operator (me)", r#""the operator""#),
        (fixture.memory(shop().user("operator")), r#"user "operator""#, r#""operator""#),
        (
            fixture.memory(shop().user("Operator for maria")),
            r#"user "Operator for maria""#,
            r#""Operator for maria""#,
        ),
    ];
    for (number, (writer, shown, labelled)) in cases.into_iter().enumerate() {
        let record = writer.remember(shared(&format!("{number}.md"), "A rule.")).unwrap();
        assert_eq!(record.author().to_string(), shown);
        let text = fixture.agent("reader").render_record(&record, 1).unwrap();
        assert!(text.contains(&format!(" by {labelled}, ")), "{text}");
    }
}

#[test]
fn the_log_names_the_user_that_the_operator_acted_for() {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    let maria = admin.memory(Identity::new().user("maria").workspace("shop")).unwrap();
    maria.confirm(&maria.remember(shared("rule.md", "A rule.")).unwrap()).unwrap();
    for user in ["maria", "operator"] {
        let log = admin.log(LogFilter::new().user(user)).unwrap();
        let actors: Vec<_> = log.iter().map(|it| (&*it.actor.user, it.actor.operator)).collect();
        assert_eq!(actors, [("maria", true); 2]);
    }
    assert_sound(&fixture.store);
}
