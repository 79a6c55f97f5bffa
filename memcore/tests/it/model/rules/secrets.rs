//! The policy on secrets. One made-up key stands for every secret.

use std::sync::LazyLock;

use memcore::ErrorKind::SecretDetected;
use memcore::OnSecret;

use super::change::Change;
use super::world::World;
use crate::model::cast::Place;
use crate::model::step::{Outcome, require};

pub static KEY: LazyLock<String> = LazyLock::new(|| crate::secrets::made_up_key(1));

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SecretPolicy {
    pub on_secret: Option<OnSecret>,
    pub allows_the_key: bool,
}

impl World {
    pub fn set_secret_policy(&mut self, place: Place, policy: SecretPolicy) {
        if self.secret_policies.insert(place, policy).unwrap_or_default() != policy {
            self.log_in(place);
        }
    }

    /// Any scope that contains a record's own can allow the key. Otherwise the narrowest that has
    /// chosen says whether it is refused or redacted.
    pub fn screen(&self, change: &mut Change) -> Outcome<()> {
        for version in change.effects.iter_mut().filter_map(|effect| effect.version.as_mut()) {
            let over = version.place.owner().view();
            let policies = || over.iter().filter_map(|place| self.secret_policies.get(place));
            if let Some(content) = &mut version.content
                && content.text.contains(&*KEY)
                && !policies().any(|policy| policy.allows_the_key)
            {
                let choice = policies().find_map(|policy| policy.on_secret);
                require(choice == Some(OnSecret::Redact), SecretDetected)?;
                content.text = content.text.replace(&*KEY, "[redacted: github-token]");
            }
        }
        Ok(())
    }
}
