#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| dgkafka_fuzz::expressions::run(input));
