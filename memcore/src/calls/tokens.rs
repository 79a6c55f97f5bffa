//! The operations that make, list and revoke tokens.

use super::table::family;
use crate::model::{NewToken, Token, TokenTerms};

family! {
    /// Makes a token for a server, and returns its secret this once.
    fn create_token(; terms: TokenTerms) -> NewToken,
    on [Admin], needs Operator + Served,
    |admin| admin.create_token(terms);

    /// Returns the tokens in force, oldest first.
    fn tokens() -> Vec<Token>,
    on [Admin], needs Operator + Served,
    |admin| admin.tokens();

    /// Ends a token at once.
    fn revoke_token(id: String) -> (),
    on [Admin], needs Operator + Served,
    |admin| admin.revoke_token(&id);
}
