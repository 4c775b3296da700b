//! What expressions can read by name: the input columns, then the metadata.

use super::{TypeLookup, Typed};
use crate::config::{Encoding, InputColumn, MessageFormat};
use crate::mapping::cast::Cast;
use crate::mapping::expr::{Expr, Path};
use crate::mapping::metadata::metadata_of;
use crate::model::Type;

pub(in crate::mapping) struct Name {
    pub name: String,
    pub value: Typed,
    /// The same value in a form that the loader is never unsure of, for the server to read.
    pub input: Typed,
}

pub(in crate::mapping) fn names(format: Option<&MessageFormat>, type_lookup: TypeLookup<'_>) -> Vec<Name> {
    let plain = |name: &str, value: Typed| Name { name: name.to_owned(), input: value.clone(), value };
    let columns = format
        .into_iter()
        .flat_map(|format| format.used_columns().map(|(index, column)| (&format.encoding, index, column)));
    let columns = columns.map(|(encoding, index, column)| match (encoding, column.ty()) {
        (Encoding::Json, ty) => {
            plain(&column.name, Typed::new(Expr::Path(Path { is_jsonb: ty == Type::Jsonb, ..Path::default() }), ty))
        }
        (Encoding::Binary, ty) => plain(&column.name, Typed::new(Expr::Payload, ty)),
        (Encoding::Csv { .. }, _) => cell(index, column, type_lookup),
    });
    columns
        .chain(metadata_of(format).map(|(name, metadata, ty)| plain(name, Typed::new(Expr::Metadata(metadata), ty))))
        .collect()
}

fn cell(index: usize, column: &InputColumn, type_lookup: TypeLookup<'_>) -> Name {
    let named = Type::built_in(&column.type_name).is_none().then(|| type_lookup(&column.type_name)).flatten();
    // A value of a type that the loader does not know travels as text, and the server casts it.
    // That cast has no length, since it would cut; a column that has one checks it.
    let server_type = named.as_ref().map_or(column.type_name.clone(), |named| named.unbounded_name.clone());
    let as_text = Typed::new(Expr::Cell(index), Type::Other(server_type));
    let ty = Type::built_in(&column.type_name)
        .or(named.filter(|it| !it.is_constrained || it.ty.element().is_text()).map(|it| it.ty));
    let value = ty.and_then(|ty| {
        Some(Typed::new(Expr::Cast(Box::new(Expr::Cell(index)), Cast::new(&Type::Text, &ty, false)?), ty))
    });
    // The server's cast would cut text that is too long.
    let input = value.clone().filter(|value| value.ty.is_text()).unwrap_or(as_text.clone());
    Name { name: column.name.clone(), value: value.unwrap_or(as_text), input }
}
