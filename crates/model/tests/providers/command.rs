//! The command provider, with shell scripts for models.

use std::path::Path;

use reviewfleet_model::FailureKind::*;
use reviewfleet_model::{Charge, Finish, Usage};
use tokio::sync::Notify;

use super::*;

fn shell(script: &str, arguments: &[&str]) -> Endpoint {
    let command = ["sh", "-c", script, "sh"].iter().chain(arguments).map(|word| (*word).to_owned()).collect();
    with(settings("command"), |own| (own.command, own.command_env) = (command, vec!["PATH".to_owned()]))
}

async fn printed(script: &str, arguments: &[&str]) -> String {
    ask(&shell(script, arguments), &request()).await.unwrap().text
}

#[tokio::test]
async fn the_prompt_and_its_schema_go_to_stdin_even_when_they_fill_the_pipes() {
    let diff = "+line\n".repeat(100_000);
    let completion = ask(&shell("cat", &[]), &Request { shared: &diff, ..request() }).await.unwrap();
    assert!(completion.text.starts_with(&format!("Review.\n\n{diff}The brief.\n\nAnswer with")));
    assert!(completion.text.ends_with(&format!("\n{}\n", *SCHEMA)));
    assert_eq!((completion.finish, completion.usage), (Finish::Complete, None));
}

#[tokio::test]
async fn it_runs_in_an_empty_folder_that_is_then_removed() {
    let output = printed("pwd; ls -A", &[]).await;
    assert_eq!(output.lines().count(), 1, "{output}");
    assert!(output.contains("reviewfleet-") && !Path::new(output.trim()).exists(), "{output}");
}

#[tokio::test]
async fn it_is_found_on_our_path_and_sees_only_the_listed_variables() {
    let command_env = vec!["CARGO_PKG_NAME".to_owned(), "REVIEWFLEET_NEVER_SET".to_owned()];
    let endpoint =
        with(settings("command"), |own| (own.command, own.command_env) = (vec!["env".to_owned()], command_env));
    assert_eq!(ask(&endpoint, &request()).await.unwrap().text, "CARGO_PKG_NAME=reviewfleet-model\n");
}

#[tokio::test]
async fn placeholders_are_replaced_once() {
    let arguments = ["--model={model}", "{effort} {max_output_tokens} {max_cost}", "{schema}", "{schema_file}"];
    let endpoint = shell(r#"printf '%s\n' "$1" "$2" "$3"; cat "$4""#, &arguments);
    let endpoint = with(Endpoint { name: "{schema} $HOME".into(), ..endpoint }, |own| {
        own.effort = Some(reviewfleet_model::Effort::XHigh)
    });
    let completion = ask(&endpoint, &request()).await.unwrap();
    assert_eq!(completion.text, format!("--model={{schema}} $HOME\nxhigh 100 0.250000\n{0}\n{0}", *SCHEMA));
}

#[tokio::test]
async fn a_run_that_ends_at_its_budget_is_paid_for_and_not_tried_again() {
    let usage = json!({"input_tokens": 5, "output_tokens": 7});
    let result =
        json!({"type": "result", "subtype": "error_max_budget_usd", "is_error": false, "result": "", "usage": usage});
    let failure = ask(&shell(r#"echo "$1""#, &[&result.to_string()]), &request()).await.unwrap_err();
    assert_eq!(
        (failure.kind, failure.charge),
        (Rejected, Charge::Metered(Usage { input: 5, output: 7, ..Usage::default() }))
    );
}

#[tokio::test]
async fn codexs_events_give_its_last_message_and_its_usage() {
    let said = |text| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
    let run = async |last: Value| {
        let events =
            [json!({"type": "thread.started"}), said("Let me see."), said("{}"), last].map(|event| event.to_string());
        ask(&shell(r#"printf '%s\n' "$1""#, &[&events.join("\n")]), &request()).await
    };
    let counts = json!({"input_tokens": 95, "cached_input_tokens": 90, "output_tokens": 7});
    let usage = Some(Usage { input: 95, cache_read: 90, cache_write: 0, output: 7 });
    let completion = Completion { text: "{}".into(), finish: Finish::Complete, usage };
    assert_eq!(run(json!({"type": "turn.completed", "usage": counts})).await, Ok(completion));
    let failed = run(json!({"type": "turn.failed", "error": {"message": "You have hit your usage limit"}})).await;
    assert_eq!(failed.unwrap_err().kind, Credit);
}

#[tokio::test]
async fn it_leads_its_own_process_group() {
    assert_eq!(printed(r#"kill -0 "-$$" && echo leader"#, &[]).await, "leader\n");
}

#[tokio::test]
async fn a_claude_code_envelope_is_unwrapped() {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 90, "output_tokens": 7});
    for (structured, text) in [(json!({"findings": []}), r#"{"findings":[]}"#), (Value::Null, "Prose.")] {
        let envelope = json!({
            "type": "result", "is_error": false, "result": "Prose.", "structured_output": structured, "usage": usage,
        });
        let completion = ask(&shell(r#"echo "$1""#, &[&envelope.to_string()]), &request()).await.unwrap();
        let usage = Some(Usage { input: 95, cache_read: 90, cache_write: 0, output: 7 });
        assert_eq!(completion, Completion { text: text.to_owned(), finish: Finish::Complete, usage });
    }
}

#[tokio::test]
async fn other_json_is_left_as_it_is() {
    assert_eq!(printed(r#"echo '{"result": "mine"}'"#, &[]).await, "{\"result\": \"mine\"}\n");
}

#[tokio::test]
async fn failures_are_classified() {
    let reporting = |status: Option<u16>, result: &str| {
        let envelope = json!({"type": "result", "is_error": true, "api_error_status": status, "result": result});
        shell(r#"echo "$1"; exit 1"#, &[&envelope.to_string()])
    };
    let missing = with(settings("command"), |own| own.command = vec!["reviewfleet-no-such-program".to_owned()]);
    let noisy = shell(r#"yes noise | head -n 100000 >&2; echo "bad $PATH" >&2; exit 3"#, &[]);
    for (endpoint, kind, charge, words) in [
        (missing, Config, Charge::Nothing, "model.command"),
        (noisy, Transient, Charge::Unknown, "noise bad [hidden]"),
        (shell("yes", &[]), Rejected, Charge::Unknown, "16 MiB"),
        (reporting(Some(401), "Invalid API key"), Auth, Charge::Nothing, "Invalid API key"),
        (reporting(None, "Credit balance is too low"), Credit, Charge::Unknown, "Credit balance"),
        (reporting(None, "Out of turns"), Transient, Charge::Unknown, "Out of turns"),
    ] {
        let failure = ask(&endpoint, &request()).await.unwrap_err();
        assert_eq!((failure.kind, failure.charge), (kind, charge), "{failure}");
        assert!(failure.message.contains(words) && failure.message.len() < 500, "{failure}");
    }
}

#[tokio::test]
async fn the_whole_group_ends_with_the_call() {
    #[derive(Clone, Copy, PartialEq)]
    enum End {
        Exit,
        Timeout,
        Drop,
    }
    for end in [End::Exit, End::Drop, End::Timeout] {
        // The script's child holds a named pipe open, so the pipe ends when the child does.
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let script = r#"exec 3>"$1"; sleep 1000 & echo started; "$2""#;
        let last = if end == End::Exit { "true" } else { "wait" };
        let model = connect(&shell(script, &[pipe.to_str().unwrap(), last])).unwrap();
        let (ended, child_gone) = std::sync::mpsc::channel();
        std::thread::spawn(move || ended.send(std::fs::read(pipe).unwrap()));

        let (request, started) = (request(), Notify::new());
        let begun = || match end {
            End::Exit => (),
            End::Timeout => tokio::time::pause(),
            End::Drop => started.notify_one(),
        };
        tokio::select! {
            () = started.notified() => (),
            outcome = model.complete(&request, &begun) => match outcome {
                Ok(completion) => assert!(end == End::Exit && completion.text == "started\n"),
                Err(failure) => assert!(end == End::Timeout && failure.message.contains("model.timeout")),
            },
        }
        child_gone.recv_timeout(Duration::from_secs(120)).unwrap();
    }
}
