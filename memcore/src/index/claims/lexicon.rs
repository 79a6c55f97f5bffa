//! The few words that decide what a sentence asserts. Each is looked up in lower case.

/// What a word does in its sentence, apart from naming a subject.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A name may follow it.
    Article,
    /// The same, but a clause that it opens only sets the scene.
    Preposition,
    /// It starts a clause.
    Conjunction,
    /// It starts a clause that only sets the scene.
    Condition,
    /// It negates its clause.
    Not,
    /// It negates the rest of its clause.
    Without,
    Be,
    Was,
    /// Search ignores it, but a claim can turn on it.
    Relation,
    Number(&'static str),
    /// Another language's word that says as little as an English stop word.
    Filler,
}

#[rustfmt::skip]
pub(super) fn role(word: &str) -> Option<Role> {
    use Role::*;
    Some(match word {
        "the" | "a" | "an" | "our" | "your" | "my" | "its" | "their" | "each" | "el" | "la" | "los"
        | "las" | "un" | "una" | "le" | "les" | "une" | "der" | "das" | "den" | "dem" | "ein"
        | "eine" | "il" | "uma" | "het" | "een" => Article,
        "of" | "in" | "on" | "for" | "to" | "at" | "from" | "with" | "by" | "via" | "de" | "del"
        | "en" | "al" | "con" | "por" | "para" | "desde" | "du" | "des" | "dans" | "sur" | "pour"
        | "avec" | "auf" | "mit" | "von" | "für" | "zu" | "im" | "em" | "di" => Preposition,
        "and" | "but" | "so" | "because" | "since" | "although" | "though" | "which" | "that"
        | "then" | "y" | "pero" | "porque" | "que" | "aunque" | "sino" | "et" | "mais" | "donc"
        | "und" | "aber" | "weil" | "dass" | "sondern" | "mas" | "и" | "но" | "что"
        | "поэтому" => Conjunction,
        "if" | "when" | "while" | "where" | "unless" | "until" | "si" | "cuando" | "mientras"
        | "quand" | "wenn" | "quando" | "если" | "когда" => Condition,
        "not" | "no" | "never" | "cannot" | "none" | "nor" | "neither" | "nothing" | "dont"
        | "doesnt" | "isnt" | "cant" | "wont" | "avoid" | "nunca" | "ni" | "ningún" | "ninguna"
        | "tampoco" | "jamás" | "não" | "pas" | "jamais" | "aucun" | "nicht" | "kein" | "keine"
        | "keinen" | "nie" | "niemals" | "niet" | "geen" | "не" | "нет" | "никогда"
        | "нельзя" => Not,
        "without" | "instead" | "rather" | "except" | "non" | "sin" | "sans" | "ohne" | "statt"
        | "sem" | "senza" | "zonder" | "без" | "вместо" => Without,
        "is" | "are" | "be" | "been" | "es" | "son" | "está" | "están" | "est" | "sont" | "ist"
        | "sind" | "é" => Be,
        "was" | "were" | "era" | "eran" | "fue" | "estaba" | "était" | "wurde" => Was,
        "before" | "after" | "above" | "below" | "under" | "antes" | "después" => Relation,
        "se" | "lo" | "su" | "sus" | "ya" | "ne" | "así" | "hay" => Filler,
        "zero" | "cero" => Number("0"),
        "two" | "twice" | "dos" => Number("2"),
        "three" | "tres" => Number("3"),
        "four" | "cuatro" => Number("4"),
        "five" | "cinco" => Number("5"),
        "six" | "seis" => Number("6"),
        "seven" | "siete" => Number("7"),
        "eight" | "ocho" => Number("8"),
        "nine" | "nueve" => Number("9"),
        "ten" | "diez" => Number("10"),
        "eleven" => Number("11"),
        "twelve" | "doce" => Number("12"),
        "fifteen" | "quince" => Number("15"),
        "twenty" | "veinte" => Number("20"),
        "thirty" | "treinta" => Number("30"),
        "forty" => Number("40"),
        "fifty" => Number("50"),
        "sixty" => Number("60"),
        "ninety" => Number("90"),
        _ => return None,
    })
}

/// Returns the stem that stands for all the stems that technical writing uses alike.
pub(super) fn commonest(stem: &str) -> &str {
    match stem {
        "requir" => "need",
        "creat" | "build" | "construct" => "make",
        "remov" | "discard" => "delet",
        "begin" | "launch" => "start",
        "store" | "retain" | "preserv" => "keep",
        "execut" | "invok" => "run",
        "modifi" | "alter" => "chang",
        "verifi" => "check",
        "permit" => "allow",
        "folder" | "dir" => "directori",
        "db" => "databas",
        "repo" => "repositori",
        "app" => "applic",
        "dev" => "develop",
        "prod" => "product",
        "env" => "environ",
        "doc" => "document",
        "max" => "maximum",
        "min" => "minimum",
        "sec" => "second",
        "hr" => "hour",
        other => other,
    }
}

/// Returns whether a number means something else with this word than with another such.
#[rustfmt::skip]
pub(super) fn is_unit(word: &str) -> bool {
    matches!(word.to_lowercase().trim_end_matches('s'), "millisecond" | "second" | "minute" | "hour"
        | "day" | "week" | "month" | "year" | "kb" | "mb" | "gb" | "tb")
}

/// Returns whether the word, after `previous`, says that what its sentence reports is untrue.
#[rustfmt::skip]
pub(super) fn casts_doubt(previous: &str, word: &str) -> bool {
    match word {
        "outdated" | "obsolete" | "myth" | "untrue" | "mistaken" | "mistakenly" | "wrongly"
        | "incorrectly" | "misconception" | "assumed" | "thought" | "believed" | "claimed"
        | "superseded" | "retracted" | "corrected" | "disregard" | "whether" | "obsoleto"
        | "obsoleta" | "desactualizado" | "desactualizada" | "mito" | "creía" | "pensaba"
        | "pensé" | "decía" | "corregí" | "veraltet" | "obsolète" | "устарело" | "неверно" => true,
        "wrong" | "false" | "incorrect" | "stale" | "falso" | "incorrecto" | "erróneo" | "faux"
        | "falsch" => {
            matches!(role(previous), Some(Role::Be | Role::Was))
                || matches!(previous, "" | "that" | "it" | "now")
        }
        "ignore" | "ignora" => matches!(previous, "" | "please"),
        "date" => previous == "of",
        "if" => matches!(previous, "check" | "see" | "verify" | "ask" | "test" | "wonder"),
        "note" | "claim" | "comment" | "text" | "wording" => matches!(previous, "old" | "earlier"),
        _ => false,
    }
}

/// Returns whether the word casts doubt once it is negated, as in "that is no longer true".
pub(super) fn vouches(word: &str) -> bool {
    matches!(word, "true" | "think" | "believe" | "accurate" | "applies" | "cierto" | "verdad")
}

/// Returns whether the word puts its clause in the past.
#[rustfmt::skip]
pub(super) fn looks_back(word: &str) -> bool {
    matches!(word, "previously" | "formerly" | "originally" | "retired" | "deprecated" | "gone"
        | "anteriormente" | "früher" | "раньше")
}

/// Returns whether what follows "from" after this word is what no longer holds.
#[rustfmt::skip]
pub(super) fn tells_of_change(word: &str) -> bool {
    matches!(word, "moved" | "changed" | "switched" | "migrated" | "renamed" | "raised" | "lowered"
        | "increased" | "reduced" | "bumped" | "upgraded" | "updated" | "cambió" | "pasó" | "migró")
}

/// Returns whether a sentence that starts so is about the one before it.
#[rustfmt::skip]
pub(super) fn refers_back(lowercase: &str) -> bool {
    let first = lowercase.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    first.is_some_and(|word| {
        word.starts_with(['这', '那', '但', '其'])
            || matches!(word, "that" | "this" | "it" | "but" | "however" | "actually" | "sorry"
                | "wrong" | "eso" | "esto" | "pero")
    })
}

/// What a phrase of a script without spaces does.
#[derive(Clone, Copy)]
pub(super) enum Phrase {
    Conjunction,
    Not,
    Doubt,
    Past,
    /// It only looks like a negation.
    Plain,
    Number(&'static str),
}

/// Returns the phrase that `text` starts with, and its length in bytes.
#[rustfmt::skip]
pub(super) fn phrase(text: &str) -> Option<(Phrase, usize)> {
    use Phrase::*;
    const PHRASES: [(Phrase, &[&str]); 14] = [
        (Doubt, &["过时", "错误的", "是错的", "不对", "不正确", "不成立", "以为", "误认为", "是否", "有误"]),
        (Past, &["以前", "曾经", "原来", "原先", "已废弃", "已下线"]),
        (Conjunction, &["但是", "但", "不过", "所以", "因为", "因此", "而且", "并且", "然后"]),
        (Plain, &["不同", "不断", "不仅", "不错", "无论", "无线", "未来", "特别", "分别", "级别", "区别",
            "识别", "类别", "别名", "别的"]),
        (Not, &["不要", "不再", "不会", "不能", "没有", "无法", "禁止", "不", "没", "无", "未", "别", "勿",
            "ない", "ません", "않", "없", "못", "ไม่"]),
        (Number("2"), &["两", "二"]), (Number("3"), &["三"]), (Number("4"), &["四"]),
        (Number("5"), &["五"]), (Number("6"), &["六"]), (Number("7"), &["七"]),
        (Number("8"), &["八"]), (Number("9"), &["九"]), (Number("10"), &["十"]),
    ];
    PHRASES.iter().find_map(|(phrase, spellings)| {
        Some((*phrase, spellings.iter().find(|it| text.starts_with(**it))?.len()))
    })
}

/// Returns whether a sentence says how far some work has come. That is true of its moment, so a
/// later one does not correct it.
#[rustfmt::skip]
pub(super) fn reports_progress(sentence: &str) -> bool {
    const LABELS: [&str; 14] = ["progress", "status", "todo", "next", "next step", "next steps",
        "done", "completed", "remaining", "current step", "current task", "last updated",
        "progreso", "进度"];
    const PHRASES: [&str; 7] =
        ["[ ]", "[x]", "so far", "in progress", "working on", "hasta ahora", "进行中"];
    const OUTCOMES: [&str; 6] = ["done", "complete", "finished", "processed", "migrated", "完成"];
    let text = sentence.to_lowercase();
    let label = text.split_once([':', '：']).map(|(label, _)| label.trim_matches([' ', '-', '*', '#']));
    let is_digit = |c: char| c.is_ascii_digit();
    let has_count = [" of ", "/"].iter().flat_map(|it| text.match_indices(it)).any(|(at, it)| {
        text[..at].ends_with(is_digit) && text[at + it.len()..].starts_with(is_digit)
    });
    label.is_some_and(|label| LABELS.contains(&label))
        || PHRASES.iter().any(|phrase| text.contains(phrase))
        || (has_count && OUTCOMES.iter().any(|outcome| text.contains(outcome)))
}
