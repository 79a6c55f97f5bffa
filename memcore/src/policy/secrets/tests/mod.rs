//! Keys are generated at run time, and `~` splits their prefixes, so that secret scanners do not
//! flag this file. `≈` stands for a real `~`.

mod issuers;

use fastrand::Rng;

use super::{scan, scan_named};

const ALNUM: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

const KEYS: &[(&str, &str)] = &[
    ("anthropic-api-key", "sk-~ant-api03-«u93»AA"),
    ("anthropic-api-key", "sk-~ant-oat01-«u95»"),
    ("openai-api-key", "sk-~proj-«u74»T3Blb~kFJ«u74»"),
    ("openai-api-key", "sk-~«a20»T3Blb~kFJ«a20»"),
    ("aws-access-key-id", "AK~IA«c16»"),
    ("aws-bedrock-api-key", "AB~SK«b128»"),
    ("github-token", "gh~p_«a36»"),
    ("github-token", "gh~s_«a36»"),
    ("github-token", "gh~s_«d7»_ey~J«u33».ey~J«u300».«u86»"),
    ("github-token", "github~_pat_«a22»_«a59»"),
    ("gitlab-token", "gl~pat-«u20»"),
    ("gitlab-token", "gl~rt-«u40».01.«h9»"),
    ("slack-token", "xo~xb-«d12»-«d13»-«a24»"),
    ("slack-token", "xo~xe.xo~xp-1-«a164»"),
    ("slack-token", "xa~pp-1-A«c10»-«d13»-«h64»"),
    ("stripe-api-key", "sk_~live_«a24»"),
    ("stripe-api-key", "rk_~test_«a99»"),
    ("stripe-webhook-secret", "wh~sec_«a32»"),
    ("google-api-key", "AI~za«u35»"),
    ("google-api-key", "A~Q.Ab8«u47»"),
    ("google-oauth-secret", "GOC~SPX-«u28»"),
    ("google-oauth-token", "ya~29.a0«u160»"),
    ("google-oauth-token", "1/~/0«u100»"),
    ("jwt", "ey~J«u33».ey~J«u60».«u43»"),
    ("jwt", "ey~J«u33»..«u16».«u80».«u22»"),
];

/// A rule, a text with `§` for the secret, and the secret.
const IN_CONTEXT: &[(&str, &str, &str)] = &[
    ("slack-webhook", "https://hooks.sl~ack.com/services/§", "T«c10»/B«c10»/«a24»"),
    ("aws-secret-access-key", "aws_secret_access_key = §", "«b40»"),
    ("url-password", "postgres://app:§@db:5432/main", "«a10»"),
    ("url-password", "redis://:§@cache", "«a6»@«a6»"),
    ("authorization-header", "-H 'Authorization: Bearer §' next", "«u32»"),
    ("authorization-header", r#"{"Authorization": "Basic §"}"#, "«b26»=="),
    ("assigned-secret", "export DB_PASSWORD=§\nnext", "«a16»"),
    ("assigned-secret", "API_KEY_PROD: § # live", "«h32»"),
    ("assigned-secret", r#"{\"clientSecret\":\"§\"}"#, "«b43»="),
    ("assigned-secret", "run --token § --fast", "«h8»-«h4»-«h4»-«h4»-«h12»"),
    ("assigned-secret", "**Password**: `§`", "«p20»"),
    ("assigned-secret", "- **API key:** §。", "«u24»"),
    ("assigned-secret", "The password for staging is §.", "Winter«d4»!"),
    ("assigned-secret", "/feed?access_token=§&page=2", "«a24»"),
    ("assigned-secret", "env['TOKEN'] = '§'", "«a200»"),
    ("assigned-secret", "<password>§</password>", "«a8»é«a12»"),
    ("discord-webhook", "https://disc~ord.com/api/webhooks/§", "«d19»/«u68»"),
    ("teams-webhook", "https://shop.webhook.off~ice.com/webhookb2/§", "«h32»@«h32»/In/«h32»/«h32»"),
    ("assigned-secret", "数据库密码：§", "«a16»"),
    ("assigned-secret", "生产库的密码是§，别外传", "«a16»"),
    ("assigned-secret", "密碼（正式）：「§」", "«p16»"),
    ("assigned-secret", "账号 deploy 密码§。", "«a16»"),
    ("assigned-secret", "访问令牌为 §", "«h32»"),
    ("assigned-secret", "パスワードは§です", "«a16»"),
    ("assigned-secret", "비밀번호: §", "«a16»"),
    ("assigned-secret", "Пароль: §", "«a16»"),
    ("assigned-secret", "Das Datenbankpasswort ist §.", "«a16»"),
    ("assigned-secret", "Mot de passe\u{a0}: §", "«a16»"),
    ("assigned-secret", "machine git.example.com login deploy password §", "«a16»"),
    ("assigned-secret", "machine example.com\r\n\tlogin ci\r\n\tpassword §\r\n", "«h40»"),
    ("assigned-secret", "Sign in as deploy with password §.", "«a16»"),
    ("assigned-secret", "password: §", "«a6»abc123«a8»"),
    ("assigned-secret", "password: §", "Acme123!"),
    ("command-password", "curl -u deploy:§ https://example.com", "«a16»"),
    ("command-password", "Run `curl -sSu deploy:§`.", "«a16»"),
    ("command-password", "curl -H 'Cookie: a=b; c=d' \\\r\n  --user \"me@work:§\" x", "«p16»"),
    ("command-password", "curl -u §: https://example.com", "«a32»"),
    ("command-password", "用curl -udeploy:§下载", "«a16»"),
    ("command-password", "mysqldump -u root -p§ shop", "«a16»"),
    ("command-password", "sshpass -p '§' ssh -p 222222 host", "«a16»"),
];

/// Replaces each marker such as `«a20»` with random characters: here, 20 from alphabet `a`.
fn draw(rng: &mut Rng, template: &str) -> String {
    let mut text = String::new();
    for (index, part) in template.replace('~', "").replace('≈', "~").split(['«', '»']).enumerate()
    {
        if index % 2 == 0 {
            text += part;
            continue;
        }
        let alphabet = match &part[..1] {
            "a" => ALNUM.to_owned(),
            "b" => format!("{ALNUM}+/"),
            "u" => format!("{ALNUM}-_"),
            "p" => format!("{ALNUM}!@#$%^&*"),
            "c" => format!("{}234567", &ALNUM[..26]),
            "w" => ALNUM[..52].to_owned(),
            "l" => ALNUM[26..].to_owned(),
            "d" => ALNUM[52..].to_owned(),
            _ => format!("{}abcdef", &ALNUM[52..]),
        };
        text.extend(
            (0..part[1..].parse().unwrap())
                .map(|_: usize| alphabet.as_bytes()[rng.usize(..alphabet.len())] as char),
        );
    }
    text
}

fn redact(text: &str) -> String {
    let mut redacted = text.to_owned();
    for finding in scan(text).into_iter().rev() {
        redacted.replace_range(finding.range, &format!("[redacted: {}]", finding.rule));
    }
    redacted
}

/// Generates `draws` texts, and returns those in which the redaction is not exactly the secret.
fn misses(rule: &str, context: &str, secret: &str, draws: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(context.len() as u64);
    let context = context.replace('~', "");
    let expected = context.replace('§', &format!("[redacted: {rule}]"));
    assert_eq!(scan(&expected), [], "{expected}");
    (0..draws)
        .map(|_| context.replace('§', &draw(&mut rng, secret)))
        .filter(|text| redact(text) != expected)
        .collect()
}

#[test]
fn issued_keys_are_found_whole_wherever_they_stand() {
    for (rule, key) in KEYS {
        for context in ["§", "Use §.", "密钥是§，好", r#""a\n§\n""#, "(`§`)", "q%3D§&", "token=§"]
        {
            assert_eq!(misses(rule, context, key, 150), [""; 0]);
        }
    }
}

#[test]
fn secrets_are_found_by_their_context() {
    for (rule, context, secret) in IN_CONTEXT {
        // A few short random values do read as words.
        let missed = misses(rule, context, secret, 1000);
        assert!(missed.len() <= 4, "{missed:#?}");
    }
}

#[test]
fn an_aws_secret_is_found_beside_its_id() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let row = draw(&mut rng, "ci,AK~IA«c16»,«b40»\n");
        assert_eq!(
            redact(&row),
            "ci,[redacted: aws-access-key-id],[redacted: aws-secret-access-key]\n"
        );
    }
}

#[test]
fn private_keys_are_covered_whole() {
    for (label, headers) in [
        ("PRIV~ATE KEY", ""),
        ("OPENSSH PRIV~ATE KEY", ""),
        ("RSA PRIV~ATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,«h32»\n\n"),
        ("PGP PRIV~ATE KEY BLOCK", "Comment: für mich\n\n"),
    ] {
        let cut = format!("-----BEGIN {label}-----\n{headers}«b64»\n«b64»\n«b22»==");
        let whole = format!("{cut}\n-----END {label}-----");
        for newline in ["\n", "\r\n", r"\n", r"\\n", " ", "\n    ", "\n> "] {
            for key in [&cut, &whole] {
                let key = key.replace('\n', newline);
                assert_eq!(misses("private-key", "Here: §\n\nKeep it safe.", &key, 20), [""; 0]);
            }
        }
    }
    let putty = "Private-~Lines: 2\n§\nPrivate-MAC: 0";
    assert_eq!(misses("private-key", putty, "«b64»\n«b12»", 200), [""; 0]);
}

#[test]
fn talk_of_secrets_is_left_alone() {
    let mut rng = Rng::with_seed(2);
    for template in [
        "Rotate the API key by 2031-04-05T06:07:08Z, see «h40» and «h8»-«h4»-«h4»-«h4»-«h12».",
        "token: 2031-04-05T06:07:08Z, max_tokens=«a20», token_count: «h16», nextPageToken=«a30»",
        "password=$DB_PASSWORD_2 token: ${{ secrets.GH_TOKEN }} secret=${S3_KEY:-x9}",
        "api_key=<your-api-key> token=xxxxxxxxxxxxxxxx password: your-key-here",
        "token = os.environ['K8S_TOKEN'] password = get_password(user1) secret: op://dev/«a26»/f",
        "password: userDbPwd, secret: k8s-db-creds-v2, token=self.config.oauth2_token",
        "Token::Str(net_v4) secret = Xxh3Builder::new()",
        "The password is bcrypt-hashed. The token is base64-encoded. Password: Argon2id",
        "AK~IAIOSFODNN7EXAMPLE secret_key=wJalrXUtnFEMI/K7MDENG/~bPxRfiCYEXAMPLEKEY",
        "sk_~test_4eC39HqLyjWDarjtT1zd~p7dc sk-~ant-api03-«a8»... \
         gh~p_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "sk-~ant-api03-put-the-key-from-the-console-right-here task-«h40»",
        "postgres://user:password@host postgres://app:${PW}@host http://host:8080?to=me@work",
        "Authorization: Bearer $TOKEN, Bearer authentication, public_key: «b44»",
        "From -----BEGIN PRIV~ATE KEY----- (see «h40») to -----END PRIV~ATE KEY-----",
        "-----BEGIN CERTIFICATE-----\n«b64»\n-----END CERTIFICATE-----",
    ] {
        let text = draw(&mut rng, template);
        assert_eq!(redact(&text), text);
    }
}

#[test]
fn samples_and_lookalikes_are_left_alone() {
    let mut rng = Rng::with_seed(5);
    for template in [
        "log in with password: Welcome123",
        "password: Test1234! password=SecurePass123! pwd: P@ssw0rd1 password: Admin@123",
        "password: 'TestUser2031!' postgres://app:test123@localhost 密码：Password123",
        "api_key: abc123def456ghi789 token=a1b2c3d4e5f6a7b8 secret: xyz789abc123",
        "s~k-abc123def456ghi789jkl012mno345pqr678stu901vwx234",
        "gh~p_aBc123dEf456gHi789jKl012mNo345pQr678 h~f_aBcDeFgHiJkLmNoPqRsTuVwXyZaBcDeFgH",
        "curl -u user:password, curl -u \"$USER:$TOKEN2\" x, curl -u me:<app-password> x",
        "curl -u admin:admin123 x\ncurl --user-agent bot:«a12» x\ncurl -u me:${PW_2} x",
        "curl x && docker run -u app:staff2 x\nmysql -p shop2031\nmongod -p 27017:27017",
        "machine example.com login me password <token>, the login page password reset",
        "密码：见保险库。密码是 bcrypt 哈希，密钥 mcp_secrets.json，密码学 «a16»",
        "npm_config_registry hf_hub_download hf_AutoModelForSequenceClassificationWithHead",
        "s.handleHTTPRequestWithTLS re_compiled_patternForAllMatchingLines path«h40» SKU«d31»",
        "xai-grok-models-are-listed-in-the-console-under-the-team-settings-and-then-under-models",
        "sha256:«h64» 4b1d«h36» pk_~live_«a24»",
    ] {
        let text = draw(&mut rng, template);
        assert_eq!(redact(&text), text);
    }
}

/// A scan that read to the end from each of these starts would not finish.
#[test]
fn a_long_run_of_starts_is_scanned() {
    let key = draw(&mut Rng::with_seed(6), "gl~pat-«a20»-");
    for (start, findings) in [
        (key.as_str(), 1),
        ("eyJa-", 0),
        ("curl -u a ", 0),
        ("mysql'", 0),
        ("密码 ", 0),
        ("1Q~", 1),
    ] {
        assert_eq!(scan(&start.repeat((1 << 19) / start.len())).len(), findings, "{start}");
    }
}

#[test]
fn a_member_is_judged_by_its_name() {
    let value = draw(&mut Rng::with_seed(3), "«a24»");
    let ranges = |name, value: &str| -> Vec<_> {
        scan_named(name, value).iter().map(|it| (it.range.start, it.range.end)).collect()
    };
    for name in ["password", "dbPassword", "x-api-key", "refresh_token"] {
        assert_eq!(ranges(name, &value), [(0, 24)]);
        assert_eq!(ranges(name, "[redacted: assigned-secret]"), []);
        assert_eq!(ranges(name, "ask the operator"), []);
    }
    assert_eq!(ranges("Authorization", &format!("Basic {value}")), [(6, 30)]);
    for name in ["id", "key", "token_count", "max_tokens"] {
        assert_eq!(ranges(name, &value), []);
    }
}

#[test]
fn any_jumble_scans_clean_once_redacted() {
    let mut parts = vec![
        " ",
        " ",
        "\n",
        r"\n",
        "=",
        ": ",
        "\"",
        "`",
        ".",
        ",",
        "-",
        "/",
        "@",
        "&",
        "é",
        "密",
        "“",
        "password",
        "token",
        " is ",
        "Bearer ",
        "x://",
        "«a12»",
        "«b40»",
        "xxxxx",
        "$",
        "-----BEGIN PRIV~ATE KEY-----",
        "-----END PRIV~ATE KEY-----",
    ];
    parts.extend(parts.clone());
    parts.extend(KEYS.iter().map(|(_, key)| *key));
    let mut rng = Rng::with_seed(4);
    for _ in 0..5000 {
        let template: String = (0..10).map(|_| parts[rng.usize(..parts.len())]).collect();
        let text = draw(&mut rng, &template);
        assert!(scan(&text).is_sorted_by(|a, b| a.range.end <= b.range.start));
        let redacted = redact(&text);
        assert_eq!(redact(&redacted), redacted, "{text}");
    }
}
