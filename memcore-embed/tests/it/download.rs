//! When a model is downloaded, and what is left if that goes wrong.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::hub::{FILES, Hub, NAME};
use crate::support::{Home, assert_has, request, said, serve};
use crate::tiny;

struct World {
    home: Home,
    hub: Hub,
}

impl World {
    fn new() -> Self {
        let home = Home::new();
        tiny::save(&home.path("tiny"));
        Self { hub: Hub::start(home.path("tiny")), home }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(arguments);
        command.env("HF_ENDPOINT", &self.hub.address).env("NO_PROXY", "127.0.0.1");
        command
    }

    #[track_caller]
    fn download(&self, is_expected_to_work: bool) -> String {
        let output = self.command(&["download", "--model", NAME]).output().unwrap();
        assert_eq!(output.status.success(), is_expected_to_work, "{}", said(&output));
        said(&output)
    }

    #[track_caller]
    fn assert_serves_the_original(&self) {
        let requests = [request("query", &["red"])];
        let copy = serve(&mut self.command(&["--model", NAME]), &requests);
        assert_eq!(copy, self.home.serve("./tiny", &requests));
    }

    fn folders_kept(&self) -> usize {
        let entries = fs::read_dir(self.home.path("models/acme")).into_iter().flatten().flatten();
        entries.filter(|entry| entry.path().is_dir()).count()
    }
}

#[test]
fn nothing_is_downloaded_unless_that_is_asked_for() {
    let world = World::new();
    for (arguments, remedy) in [
        (&[][..], "intfloat/e5-small-v2 has not been downloaded; run `memcore-embed download`"),
        (&["--model", NAME], "run `memcore-embed download --model acme/tiny`"),
    ] {
        let answers = serve(&mut world.command(arguments), &[request("query", &["red"])]);
        assert_has(answers[0]["error"].as_str().unwrap(), remedy);
    }
    assert!(world.command(&["download", "--model", "./tiny"]).status().unwrap().success());
    assert_eq!(world.hub.asked(""), 0);

    let dry = world.command(&["download", "--dry-run", "--model", NAME]).output().unwrap();
    assert_has(&said(&dry), "Would download acme/tiny");
    assert_eq!(world.hub.asked("/resolve/"), 0);
    assert!(!world.home.path("models").exists());
}

#[test]
fn a_download_says_what_and_how_much_and_happens_once() {
    let world = World::new();
    let size = |file| fs::metadata(world.home.path("tiny").join(file)).unwrap().len();
    let kilobytes = FILES.map(size).iter().sum::<u64>() as f64 / 1000.0;
    let told = world.download(true);
    let from = &world.hub.address;
    assert_has(&told, &format!("Downloading {NAME} from {from}: 5 files, {kilobytes:.2} kB, into"));
    assert_eq!(world.hub.asked("/resolve/"), FILES.len());

    let asked = world.hub.asked("");
    world.assert_serves_the_original();
    assert_has(&world.download(true), "is already in");
    assert_eq!(world.hub.asked(""), asked);
}

#[test]
fn several_downloads_at_once_fetch_the_model_once() {
    let world = World::new();
    let start = |_| world.command(&["download", "--model", NAME]).stderr(Stdio::piped()).spawn();
    for child in [(); 4].map(start) {
        let output = child.unwrap().wait_with_output().unwrap();
        assert!(output.status.success(), "{}", said(&output));
    }
    assert_eq!(world.hub.asked("/large"), 1);
    world.assert_serves_the_original();
}

#[test]
fn weights_that_arrive_changed_are_not_kept() {
    let world = World::new();
    let faults: [fn(&mut Vec<u8>); 3] =
        [|it| *it.last_mut().unwrap() ^= 1, |it| it.truncate(100), |it| it.push(0)];
    for fault in faults {
        world.hub.state.lock().unwrap().fault = Some(fault);
        assert_has(&world.download(false), "model.safetensors is not the file that the hub listed");
        assert_eq!(world.folders_kept(), 0);
    }
}

#[test]
fn a_download_mends_a_damaged_copy_and_clears_an_interrupted_one() {
    let world = World::new();
    world.download(true);
    fs::write(world.home.path("models/acme/tiny/model.safetensors"), "").unwrap();
    let partial = world.home.path("models/acme/.tiny.partial");
    fs::create_dir(&partial).unwrap();
    fs::write(partial.join("sentence_bert_config.json"), "{").unwrap();

    let answers = serve(&mut world.command(&["--model", NAME]), &[]);
    assert_has(answers[0]["error"].as_str().unwrap(), "is damaged (model.safetensors");
    world.download(true);
    world.assert_serves_the_original();
    assert_eq!(world.folders_kept(), 1);
}

#[test]
fn a_model_that_cannot_be_run_is_refused_before_its_weights_are_fetched() {
    let world = World::new();
    tiny::write(&world.home.path("tiny"), "config.json", &json!({"model_type": "t5"}));
    assert_has(&world.download(false), "\"t5\"");
    fs::remove_file(world.home.path("tiny/model.safetensors")).unwrap();
    assert_has(&world.download(false), "it has no model.safetensors");
    let unknown = world.command(&["download", "--model", "acme/other"]).output().unwrap();
    assert_has(&said(&unknown), "has no such public model");
    assert_eq!((world.hub.asked("safetensors"), world.folders_kept()), (0, 0));
}
