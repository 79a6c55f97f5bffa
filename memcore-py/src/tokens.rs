//! The methods of `Admin` that make, list and revoke tokens.

use memcore::TokenTerms;
use pyo3::prelude::*;

use crate::Object;
use crate::admin::Admin;
use crate::arguments::arg;
use crate::keywords::{self, Keywords};

#[pymethods]
impl Admin {
    /// Makes a token for a server, and returns its secret this once.
    #[pyo3(
        signature = (**terms),
        text_signature = "($self, *, operator=None, user=None, workspace=None, fleet=None, \
            agents=None, any_agent=None, sees=None, writes=None, frontmatter=None, \
            untrusted=None, expires=None)"
    )]
    fn create_token<'py>(
        &self,
        py: Python<'py>,
        terms: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let terms = keywords::token_terms(TokenTerms::new(), terms)?;
        self.handle.call(py, |admin| admin.create_token(terms))
    }

    /// Returns the tokens in force, oldest first.
    fn tokens<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.handle.call(py, |admin| admin.tokens())
    }

    /// Ends a token at once.
    fn revoke_token(&self, id: &Object<'_>) -> PyResult<()> {
        let named: String = arg("id", id)?;
        self.handle.run(id.py(), |admin| admin.revoke_token(&named))
    }
}
