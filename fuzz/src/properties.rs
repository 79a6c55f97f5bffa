use memcore::{Budget, Cue, ErrorKind, Filter, Memory, Result, Store};

/// The value, unless the input was refused. No input may make the store itself fail.
#[track_caller]
pub fn tolerated<T>(outcome: Result<T>) -> Option<T> {
    use ErrorKind::{Busy, Corrupt, OutcomeUnknown, Storage};
    outcome
        .inspect_err(|error| {
            assert!(
                !matches!(error.kind(), Busy | Corrupt | OutcomeUnknown | Storage),
                "{error:?}"
            );
        })
        .ok()
}

/// The text is empty, or is one closed fence that fits the budget and hides nothing.
#[track_caller]
pub fn assert_fenced(text: &str, budget: Option<Budget>) {
    if text.is_empty() {
        return;
    }
    assert!(text.starts_with("<memory ") && text.ends_with("\n</memory>"), "{text}");
    let squeezed = text.to_ascii_lowercase().replace(|c: char| !c.is_ascii() || c == ' ', "");
    assert_eq!(
        (squeezed.matches("<memory").count(), squeezed.matches("</").count()),
        (1, 1),
        "{text}"
    );
    let is_hidden = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{e0000}'..='\u{e007f}')
    };
    assert!(!text.contains(is_hidden), "{text:?}");
    assert!(
        budget.is_none_or(|most| text.len() <= most.bytes && text.lines().count() <= most.lines),
        "{text}"
    );
}

/// Whatever the view holds can be put before a model.
pub fn assert_presentable(memory: &Memory) {
    assert_fenced(&memory.feed().briefing().unwrap().text, Some(Budget::BRIEFING));
    let records = memory.list(Filter::new()).unwrap();
    for record in &records {
        assert_fenced(&memory.render_record(record, 1).unwrap(), None);
    }
    let cue = Cue::new(records.iter().map(|record| record.headline(80) + "\n").collect::<String>());
    let cue = cue.files(records.iter().take(10).map(|record| record.path()));
    assert_fenced(&memory.feed().surface(cue).unwrap().text, Some(Budget::SURFACE));
}

pub fn assert_sound(store: &Store) {
    assert_eq!(store.admin().verify().unwrap().problems, []);
}
