//! Any bytes as each kind of stored row.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    #[cfg(fuzzing)]
    memcore::fuzzing::check_rows(bytes);
    #[cfg(not(fuzzing))]
    panic!("{} bytes were not checked; build with cargo fuzz", bytes.len());
});
