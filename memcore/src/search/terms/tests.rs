use super::parse;
use crate::index::words::Specificity::{self, Generic, Name, Ordinary};

/// Returns the words that count as evidence.
fn telling(text: &str) -> Vec<(String, Specificity)> {
    let terms = parse(text, &[]).into_iter().filter(|term| term.specificity != Generic);
    terms.map(|term| (term.word, term.specificity)).collect()
}

#[test]
fn small_talk_is_no_evidence_in_any_language() {
    let talk = [
        "vale, gracias, sigue",
        "perfeito, obrigado, pode continuar",
        "merci, peux-tu continuer ?",
        "Danke, mach bitte weiter",
        "grazie, va bene così",
        "dank je, ga maar door",
        "dzięki, to jest super",
        "tamam, teşekkürler, devam et",
        "oke, terima kasih, lanjutkan",
        "cảm ơn bạn, tiếp tục nhé",
        "спасибо, давай что-то ещё",
        "дякую, продовжуй",
        "شكراً، تابع من فضلك",
        "ठीक है, धन्यवाद",
        "ありがとう、そのまま続けてください",
        "好的，谢谢，继续吧",
        "감사합니다, 계속 해주세요",
        "ขอบคุณครับ",
        "WHY IS IT NOT WORKING",
    ];
    let told: Vec<_> = talk.into_iter().flat_map(telling).collect();
    assert_eq!(told, []);
}

#[test]
fn an_everyday_word_is_one_ordinary_term_and_only_a_name_is_a_name() {
    let cases: [(&str, &[(&str, Specificity)]); 13] = [
        ("borra el archivo", &[("borra", Ordinary), ("archivo", Ordinary)]),
        ("apaga o arquivo", &[("apaga", Ordinary), ("arquivo", Ordinary)]),
        ("lösche die Datei", &[("lösche", Ordinary), ("Datei", Ordinary)]),
        ("is it v3.18.2?", &[("v3.18.2", Name)]),
        ("Cambia el nombre de la plantilla por uno más claro", &[("plantilla", Ordinary)]),
        ("Bitte ändere die Vorlage", &[("Vorlage", Ordinary)]),
        ("Измени название переменной", &[("переменной", Ordinary)]),
        ("テンプレートの名前を変更してください", &[("テンプレート", Ordinary)]),
        ("変数をfleetupにして", &[("変数", Ordinary), ("fleetup", Name)]),
        ("por favor, ejecuta fleetup", &[("ejecuta", Ordinary), ("fleetup", Name)]),
        ("mira si `fleetup` está en Grafana", &[("fleetup", Name), ("Grafana", Name)]),
        ("the car will die in a war", &[("car", Ordinary), ("die", Ordinary), ("war", Ordinary)]),
        ("¿por qué falla esto?\nthe quokka is not there", &[("falla", Ordinary), ("quokka", Name)]),
    ];
    for (text, expected) in cases {
        let expected: Vec<_> = expected.iter().map(|(word, it)| (word.to_string(), *it)).collect();
        assert_eq!(telling(text), expected, "{text}");
    }
}
