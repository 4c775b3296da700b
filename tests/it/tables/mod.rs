//! Tables as applications have them, and the rows that they refuse.

mod error_limit;
mod kinds;
mod refused_rows;
mod rights;
