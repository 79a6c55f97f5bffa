//! Grants and visits.

use memcore::ErrorKind::{Denied, NotFound};
use memcore::ScopeKind;

use super::world::{World, noon};
use super::writes::destination;
use crate::model::cast::{Place, Text, Who};
use crate::model::step::{Answer, Day, Name, Outcome, Seen, require};

#[derive(Clone)]
pub struct Grant {
    pub name: Name,
    pub place: Place,
    /// The grantee's agent scope.
    pub to: Place,
    /// False once that has been dropped.
    pub is_invited: bool,
    pub by: String,
    pub expires: Day,
    pub revoked: bool,
}

impl Grant {
    fn is_owned_by(&self, who: Who) -> bool {
        who.view().contains(&self.place) && (who.operator || !self.place.is_shared())
    }

    fn is_made_to(&self, who: Who) -> bool {
        who.may_see(self.place) && self.is_invited && who.view().contains(&self.to)
    }
}

impl World {
    pub fn grant(
        &mut self,
        who: Who,
        scope: Option<ScopeKind>,
        user: Option<Text>,
        agent: Text,
        expires: Day,
    ) -> Answer {
        let place = destination(who, scope)?;
        require(!who.untrusted && (who.operator || !place.is_shared()), Denied)?;
        require(who.may_write(place), Denied)?;
        let user = user.unwrap_or(who.user);
        let to = match who.workspace {
            "" => Place::AgentGlobal(user, agent),
            workspace => Place::Agent(user, workspace, agent),
        };
        let name = self.new_name();
        self.grants.push(Grant {
            name,
            place,
            to,
            is_invited: true,
            by: who.author(),
            expires,
            revoked: false,
        });
        self.log_in(place);
        self.log_in(to);
        Ok(vec![Seen::grant(name, place)])
    }

    pub fn revoke(&mut self, who: Who, name: Name) -> Answer {
        let grant = self
            .grants
            .iter_mut()
            .find(|grant| grant.name == name && grant.is_owned_by(who) && !grant.revoked);
        let grant = grant.ok_or(NotFound)?;
        require(who.may_write(grant.place), Denied)?;
        grant.revoked = true;
        let place = grant.place;
        self.log_in(place);
        Ok(Vec::new())
    }

    fn is_in_force(&self, grant: &Grant) -> bool {
        !grant.revoked && self.time_in(grant.place) < noon(grant.expires)
    }

    pub fn grants_for(&self, who: Who) -> Vec<Seen> {
        let own =
            self.grants.iter().filter(|grant| grant.is_owned_by(who) || grant.is_made_to(who));
        own.filter(|grant| self.is_in_force(grant))
            .map(|grant| Seen::grant(grant.name, grant.place))
            .collect()
    }

    /// The scope that the grant opens to `who`.
    pub fn admit(&self, who: Who, name: Name) -> Outcome<Place> {
        let grant = self
            .grants
            .iter()
            .find(|grant| grant.name == name && grant.is_made_to(who))
            .ok_or(NotFound)?;
        require(self.is_in_force(grant), Denied).map(|()| grant.place)
    }
}
