//! What only `memcore.integrations` uses: the rules that it shares with the command.

use memcore::internal::claude_code;
use memcore::internal::for_models::{self, Advised};
use memcore::{Advice, Id, Query, Record};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::keywords::Keywords;
use crate::memory::Memory;
use crate::record_methods::draft;

pub(crate) fn add_constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TOOL_USUAL_HITS", for_models::USUAL_HITS)?;
    module.add("TOOL_MOST_HITS", for_models::MOST_HITS)?;
    module.add("CLIENT_ANSWER_BYTES", claude_code::ANSWER_BYTES)?;
    module.add("CLIENT_PAUSED", claude_code::PAUSED)?;
    module.add("CLIENT_TASK_REPORT", claude_code::TASK_REPORT)?;
    module.add("CLIENT_FILE_FIELDS", claude_code::FILE_FIELDS)?;
    module.add("CLIENT_SHELLS", claude_code::SHELLS)?;
    module.add("CLIENT_WEB", claude_code::WEB)?;
    module.add("CLIENT_WORDLESS", claude_code::WORDLESS)?;
    module.add("CLIENT_HARMLESS", claude_code::HARMLESS)
}

fn parts(saved: Advised) -> (Record, Vec<Advice>) {
    (saved.record, saved.advice)
}

#[pymethods]
impl Memory {
    #[pyo3(signature = (text, **fields))]
    fn _tool_remember<'py>(
        &self,
        text: &Object<'py>,
        fields: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let draft = draft(text, fields)?;
        self.call(text.py(), |memory| for_models::remember(memory, draft).map(parts))
    }

    #[pyo3(signature = (id, text, **fields))]
    fn _tool_supersede<'py>(
        &self,
        id: &Object<'_>,
        text: &Object<'py>,
        fields: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let (named, draft): (Id, _) = (arg("id", id)?, draft(text, fields)?);
        self.call(text.py(), |memory| for_models::supersede(memory, named, draft).map(parts))
    }

    #[pyo3(signature = (query, limit))]
    fn _tool_recall<'py>(
        &self,
        query: &Object<'py>,
        limit: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let sought = Query::new(arg::<String>("query", query)?)
            .limit(for_models::hit_count(optional("limit", limit)?));
        self.call(query.py(), |memory| memory.recall(sought))
    }

    fn _tool_read<'py>(&self, id: &Object<'py>, page: &Object<'_>) -> PyResult<Object<'py>> {
        let (named, page): (Id, usize) = (arg("id", id)?, arg("page", page)?);
        self.call(id.py(), |memory| for_models::read(memory, &memory.get(named)?, page))
    }
}
