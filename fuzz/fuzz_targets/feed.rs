//! Any text as a feed's state, and any change to a genuine state that is then sealed again.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use memcore::{Budget, Feed};
use memcore_fuzz::{CANARY, World, assert_fenced, insider, tolerated};

/// A world, and the state of a feed that has been shown every record in it, replaced ones too.
static SHOWN: LazyLock<(World, String)> = LazyLock::new(|| {
    let world = World::fresh();
    let mut feed = world.memory.feed();
    feed.mark_shown((0..7).map(|number| World::with_ids(&format!("${number}")))).unwrap();
    (world, feed.state())
});

fuzz_target!(|input: &[u8]| {
    let (world, genuine) = &*SHOWN;
    let given = String::from_utf8_lossy(input).replace("$STATE", genuine);
    for state in [Some(given), forged(input)].into_iter().flatten() {
        let Some(feed) = tolerated(world.memory.resume_feed(&state)) else { continue };
        assert_eq!(feed.state(), state.trim());
        assert!(world.store.memory(insider().agent("other")).unwrap().resume_feed(&state).is_err());
        check(feed);
    }
});

/// The genuine state's bytes with the input's bits flipped, and whatever is left of the input after
/// them.
#[cfg(fuzzing)]
fn forged(input: &[u8]) -> Option<String> {
    memcore::fuzzing::forged_state(&SHOWN.0.memory, &SHOWN.1, |bytes| {
        bytes.resize(bytes.len().max(input.len()), 0);
        bytes.iter_mut().zip(input).for_each(|(byte, flips)| *byte ^= flips);
    })
}

#[cfg(not(fuzzing))]
fn forged(_: &[u8]) -> Option<String> {
    panic!("no state can be forged; build with cargo fuzz")
}

fn check(mut feed: Feed) {
    let briefing = feed.clone().briefing().unwrap();
    let [first, second] = [(); 2].map(|()| feed.surface("run fleetup on a.sql").unwrap());
    for (delivery, budget) in
        [(&briefing, Budget::BRIEFING), (&first, Budget::SURFACE), (&second, Budget::SURFACE)]
    {
        assert_fenced(&delivery.text, Some(budget));
        assert!(!delivery.text.contains(CANARY));
    }
    assert!(
        first.omitted > 0 || second.notices.is_empty(),
        "a notice was repeated: {}",
        second.text
    );
    SHOWN.0.memory.resume_feed(&feed.state()).unwrap();
}
