//! What the stages hand to each other. Nothing here does I/O.

mod counts;
mod decimal;
mod environment;
mod error;
mod extent;
mod layout;
mod message;
mod metadata;
mod name;
mod offset;
mod position;
mod table;
mod text;
mod types;
mod value;

pub use counts::Counts;
pub use decimal::Decimal;
pub use environment::{Environment, Zone};
pub use error::{Error, ErrorKind, Result};
pub use extent::{Contents, Extent, Log, Shard};
pub use layout::{Encoder, Field, Input, Layout, Origin, Output, Question, ServerExpression};
pub use message::{Chunk, Header, Message, Messages, OwnedMessage, PACKED, Reject, Run, Size};
pub use metadata::Metadata;
pub use name::{Identifier, SYSTEM_COLUMNS, TableName, quote_identifier, quote_literal};
pub use offset::Offset;
pub use position::{Advance, Claim, Partition, Position, Progress, Start, Watermark};
pub use table::{Column, ColumnDefault, NamedType, Table};
pub use text::{excerpt, printable, printable_json};
pub use types::{EnumType, Type};
pub use value::{MICROS_PER_DAY, MICROS_PER_SECOND, POSTGRES_EPOCH_DAYS, POSTGRES_EPOCH_MICROS, Value, Wide};
