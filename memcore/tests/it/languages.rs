//! Words are found however they are spelled, and small talk finds nothing, in any language.

use memcore::{Draft, Memory};

use crate::support::*;

fn knowing(fixture: &Fixture, agent: &str, notes: &[&str]) -> Memory {
    let memory = fixture.agent(agent);
    for note in notes {
        memory.remember(*note).unwrap();
        // Notes that are written together would pass for turns of a conversation.
        fixture.skip(HOUR);
    }
    memory
}

/// Asserts that each query finds its own note first, among all the notes.
#[track_caller]
fn assert_each_is_first(cases: &[(&str, &str)]) {
    let fixture = Fixture::new();
    let notes: Vec<_> = cases.iter().map(|(_, note)| *note).collect();
    let memory = knowing(&fixture, "a", &notes);
    let is_missed = |(query, note): &&(&str, &str)| {
        recalled(&memory, *query).first().map(String::as_str) != Some(*note)
    };
    let missed: Vec<_> = cases.iter().filter(is_missed).collect();
    assert!(missed.is_empty(), "{missed:?}");
    assert_sound(&fixture.store);
}

#[test]
fn names_with_signs_versions_and_capitals_find_their_own_notes() {
    assert_each_is_first(&[
        ("C++", "The engine is written in C++17"),
        ("C#", "The launcher is written in C#"),
        ("F#", "The solver is written in F#"),
        ("C", "The driver is written in C"),
        ("3.18.2", "Helm is pinned to v3.18.2 on every one of the build machines"),
        ("18", "18 of 18 jobs take 18 minutes"),
        ("v2.7.1", "Ruby stays at ruby-2.7.1"),
        ("1.29", "The cluster runs 1.29.4"),
        ("nodejs", "The bundler needs Node.js"),
        ("Vue.js", "The shop is built on vuejs"),
        ("email", "Receipts go out by e-mail"),
        ("IT", "Ask IT for a laptop"),
        ("US", "Data of US customers stays in Ohio"),
        ("Will", "Will approves the budget"),
        ("what does Will think?", "Will approves the budget"),
    ]);
}

#[test]
fn a_word_is_found_in_another_inflection_or_inside_a_compound() {
    assert_each_is_first(&[
        ("миграция", "Перед релизом запускайте миграции"),
        ("перевірка", "Перевірки тривають годину"),
        ("Rechnung", "Die Rechnungen werden monatlich versendet"),
        ("Zahlung", "Zahlungen täglich abgleichen"),
        ("Migration", "Die Datenbankmigration läuft nachts"),
        ("where is the Migration described?", "Die Datenbankmigration läuft nachts"),
        ("Schlüssel", "Zugangsschlüssel rotieren"),
        ("desplegar", "Nunca desplegamos los viernes"),
        ("journal", "Les journaux sont dans le dossier"),
        ("faktura", "Nie wysyłaj faktury przez telefon"),
        ("sunucu", "Sunucular her gece yeniden başlar"),
        ("δοκιμή", "Οι δοκιμές τρέχουν τη νύχτα"),
        ("خادم", "أعد تشغيل الخادم"),
    ]);
}

#[test]
fn marks_case_and_missing_spaces_hide_no_word() {
    assert_each_is_first(&[
        ("كتب", "كَتَبَ المُدِيرُ التَّقْرِيرَ"),
        ("שלום", "שָׁלוֹם עוֹלָם"),
        ("ışık", "IŞIK sensörü bozuk"),
        ("istanbul", "İSTANBUL ofisi kapalı"),
        ("STRASSE", "Die Straße ist gesperrt"),
        ("lodz", "Biuro: Łódź"),
        ("ទិន្នន័យ", "សូមបម្រុងទុកទិន្នន័យមុនពេលដំឡើង"),
        ("ဒေတာ", "ဒေတာဘေ့စ်ကိုအရန်သိမ်းပါ"),
        ("ข้อมูล", "สำรองข้อมูลก่อนติดตั้ง"),
        ("りんご", "毎朝りんごを食べる"),
    ]);
}

#[test]
fn a_filler_of_one_language_is_a_subject_in_another() {
    assert_each_is_first(&[
        ("die", "Workers die when the disk fills"),
        ("where is the war file?", "Tomcat loads the war from /opt"),
        ("car", "The car is leased"),
        ("dos", "Convert dos line endings first"),
        ("la cuenta", "La cuenta de pruebas caduca en mayo"),
        ("thé", "Le thé est dans la cuisine"),
    ]);
}

#[test]
fn recall_forgives_one_slip_and_the_feed_guesses_nothing() {
    let fixture = Fixture::new();
    let notes = ["New packages are written in TypeScript", "The monkey test", "Money is in cents"];
    let memory = knowing(&fixture, "a", &notes);
    for query in ["typsecript", "typescrpt", "typesscript", "typescrupt", "is it in typsecript?"] {
        assert_eq!(recalled(&memory, query), [notes[0]], "{query}");
        assert_eq!(memory.feed().surface(query).unwrap().text, "", "{query}");
    }
    assert_eq!(recalled(&memory, "monkey"), [notes[1]]);
    assert!(recalled(&memory, "tpysecript").is_empty());
}

#[test]
fn a_word_counts_once_in_however_many_forms_it_matches() {
    let fixture = Fixture::new();
    let score =
        |agent, note, query| knowing(&fixture, agent, &[note]).recall(query).unwrap()[0].score;
    let once = score("a", "okapi", "okapi");
    assert_eq!(score("b", "Rechnungen", "Rechnungen"), once);
    assert_eq!(score("c", "Datenbankmigration", "Datenbankmigration"), once);
}

#[test]
fn an_unspaced_note_is_as_long_as_its_words() {
    let fixture = Fixture::new();
    let notes = ["okapi 部署脚本", "okapi deploy script checks disks"];
    assert_eq!(recalled(&knowing(&fixture, "a", &notes), "okapi"), notes);
}

/// For each language: notes, prompts on other matters, and a prompt that needs the first note.
const SESSIONS: [(&[&str], &[&str], &str); 9] = [
    (
        &[
            "Las facturas rechazadas se reenvían desde el panel de cobros",
            "El despliegue se hace por la tarde, para que no haya nadie en la oficina",
            "Es mejor que el nombre de la rama sea uno de los del tablero",
            "No uses el entorno de pruebas para más de un cliente",
            "La copia de seguridad se guarda por un mes, y es claro que ocupa más",
        ],
        &[
            "Cambia el nombre de la variable por uno que sea más claro",
            "vale, gracias, sigue con lo que estabas haciendo",
            "¿Puedes explicar por qué esta función es tan lenta?",
        ],
        "¿Cómo se reenvía una factura rechazada desde el panel?",
    ),
    (
        &[
            "Отклонённые счета отправляются повторно из панели платежей",
            "Релиз делаем только после того, как все тесты прошли, и не в пятницу",
            "Это название ветки должно быть более понятным, чем у задачи",
        ],
        &[
            "Измени название переменной на более понятное, чем это",
            "спасибо, давай дальше, только не так быстро",
        ],
        "Как повторно отправить отклонённый счёт из панели?",
    ),
    (
        &[
            "却下された請求書は決済パネルから再送してください",
            "デプロイは金曜日にしないようにしてください",
            "バックアップはもっとわかりやすい場所に保存しています",
        ],
        &[
            "変数の名前をもっとわかりやすいものに変更してください",
            "ありがとうございます。そのまま続けてください",
            "バックグラウンドの色をアップデートしないようにしてください",
        ],
        "却下された請求書を決済パネルから再送するには？",
    ),
    (
        &[
            "Abgelehnte Rechnungen werden über das Zahlungsportal erneut versendet",
            "Der Name eines Zweigs muss so sein, dass er auch ohne das Ticket klar ist",
        ],
        &["Ändere den Namen der Variable, so dass er auch ohne das Beispiel klar ist"],
        "Wie wird eine abgelehnte Rechnung im Zahlungsportal versendet?",
    ),
    (
        &[
            "Les factures refusées sont renvoyées depuis le portail de paiement",
            "Est-ce que le nom de la branche est plus clair que celui du ticket ?",
        ],
        &["Est-ce que tu peux changer le nom de la variable pour qu'il soit plus clair ?"],
        "Comment renvoyer une facture refusée depuis le portail ?",
    ),
    (
        &[
            "As faturas recusadas são reenviadas pelo painel de cobrança",
            "O nome do ramo deve ser um que seja mais claro para todos",
        ],
        &["Mude o nome da variável para um que seja mais claro"],
        "Como reenviar uma fatura recusada pelo painel de cobrança?",
    ),
    (
        &["被拒绝的发票要从支付面板重新发送", "这个分支的名字应该改成一个更清楚的"],
        &["帮我把这个变量的名字改成一个更清楚的"],
        "被拒绝的发票怎么从支付面板重新发送？",
    ),
    (
        &["거절된 청구서는 결제 패널에서 재전송합니다", "브랜치 이름을 더 명확하게 바꿔 주세요"],
        &["변수 이름을 더 명확하게 바꿔 주세요"],
        "거절된 청구서를 결제 패널에서 어떻게 재전송하나요?",
    ),
    (
        &["تعاد الفواتير المرفوضة من لوحة الدفع", "يجب أن يكون اسم الفرع أوضح من هذا في كل مرة"],
        &["غير اسم المتغير إلى اسم أوضح من هذا في كل مكان"],
        "كيف تعاد الفواتير المرفوضة من لوحة الدفع؟",
    ),
];

#[test]
fn a_prompt_on_another_matter_brings_nothing_and_one_on_a_note_brings_it() {
    let fixture = Fixture::new();
    for (number, (notes, unrelated, related)) in SESSIONS.into_iter().enumerate() {
        let memory = knowing(&fixture, &format!("a{number}"), notes);
        for prompt in unrelated {
            assert_eq!(memory.feed().surface(*prompt).unwrap().text, "", "{prompt}");
        }
        let surfaced = memory.feed().surface(related).unwrap().records;
        assert_eq!(texts_of(&surfaced), [notes[0]], "{related}");
    }
}

#[test]
fn a_turn_ranks_higher_if_the_query_names_its_speaker() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let turns = ["Ann: I adopted a greyhound, Bob", "Bob: I adopted a greyhound, Ann"];
    remember_all(&memory, turns.map(Draft::new));
    assert_eq!(recalled(&memory, "What did Ann adopt?"), turns);
    assert_eq!(recalled(&memory, "What did Bob adopt?"), [turns[1], turns[0]]);
}
