//! tantivy with the same stop words, English stemming, one segment, and its block-max WAND.

use std::path::Path;

use tantivy::collector::TopDocs;
use tantivy::query::BooleanQuery;
use tantivy::schema::{
    Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value,
};
use tantivy::tokenizer::{LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer};
use tantivy::{Index, IndexReader, TantivyDocument, Term, doc};

use crate::Result;
use crate::corpus::{Note, STOP_WORDS};

pub struct Tantivy {
    reader: IndexReader,
    analyser: TextAnalyzer,
    words: Field,
    text: Field,
}

impl Tantivy {
    pub fn build(folder: &Path, notes: impl Iterator<Item = Note>) -> Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("notes")
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        let words =
            schema.add_text_field("words", TextOptions::default().set_indexing_options(indexing));
        let text = schema.add_text_field("text", STORED);
        let analyser = TextAnalyzer::builder(SimpleTokenizer::default())
            .filter(LowerCaser)
            .filter(StopWordFilter::remove(STOP_WORDS.iter().map(|word| word.to_string())))
            .filter(Stemmer::default())
            .build();
        std::fs::create_dir(folder)?;
        let index = Index::create_in_dir(folder, schema.build())?;
        index.tokenizers().register("notes", analyser.clone());
        let mut writer = index.writer_with_num_threads(1, 500_000_000)?;
        for note in notes {
            writer.add_document(
                doc!(words => note.path, words => &*note.text, text => &*note.text),
            )?;
        }
        writer.commit()?;
        Ok(Self { reader: index.reader()?, analyser, words, text })
    }

    pub fn top_ten(&mut self, question: &str) -> Result<Vec<String>> {
        let mut terms = Vec::new();
        self.analyser
            .token_stream(question)
            .process(&mut |token| terms.push(Term::from_field_text(self.words, &token.text)));
        terms.sort();
        terms.dedup();
        let searcher = self.reader.searcher();
        let best = searcher.search(
            &BooleanQuery::new_multiterms_query(terms),
            &TopDocs::with_limit(10).order_by_score(),
        )?;
        let text = |(_, address)| {
            let document: TantivyDocument = searcher.doc(address)?;
            Ok(document
                .get_first(self.text)
                .and_then(|text| text.as_str())
                .ok_or("no text")?
                .to_owned())
        };
        best.into_iter().map(text).collect()
    }
}
