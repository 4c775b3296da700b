//! What every sink must do. Each test here runs on each target.

/// Makes a test on each target of each of these functions.
macro_rules! on_each_target {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use crate::harness::Target;

            #[test]
            fn postgres() {
                super::$name(Target::Postgres);
            }

            #[test]
            fn clickhouse() {
                super::$name(Target::ClickHouse);
            }
        }
    )*};
}

mod commit;
mod progress;
mod rejects;
mod shaping;
pub(crate) mod walk;
