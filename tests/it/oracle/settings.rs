//! Databases whose settings change what an expression gives.

use crate::harness::{Database, Server};

pub(super) struct Settings {
    locale: &'static str,
    zone: &'static str,
    date_style: &'static str,
    float_digits: &'static str,
}

pub(super) const PLAIN: Settings =
    Settings { locale: "LOCALE 'C'", zone: "UTC", date_style: "ISO, MDY", float_digits: "1" };

pub(super) const NEW_YORK: Settings = Settings {
    locale: "LOCALE_PROVIDER icu ICU_LOCALE 'en-US' LOCALE 'C'",
    zone: "America/New_York",
    date_style: "ISO, DMY",
    float_digits: "0",
};

/// Clocks change by half an hour, and the lower case of I has no dot.
pub(super) const LORD_HOWE_IN_TURKISH: Settings = Settings {
    locale: "LOCALE_PROVIDER icu ICU_LOCALE 'tr' LOCALE 'C'",
    zone: "Australia/Lord_Howe",
    date_style: "German, DMY",
    float_digits: "-2",
};

/// The zone left out 30 December 2011.
pub(super) const SAMOA: Settings =
    Settings { zone: "Pacific/Apia", date_style: "ISO, YMD", float_digits: "3", ..PLAIN };

impl Settings {
    pub(super) fn database(&self) -> Database {
        let db = Database::create(&Server::shared(), &format!("TEMPLATE template0 ENCODING 'UTF8' {}", self.locale));
        db.set("TimeZone", self.zone);
        db.set("DateStyle", self.date_style);
        db.set("extra_float_digits", self.float_digits);
        db.execute(super::types::DEFINITIONS);
        db
    }
}
