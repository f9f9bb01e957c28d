//! Exposes MiniJinja to C (see src/chat/glue.h), and links llguidance's own C API.

mod jansson;
mod limits;
mod template;
mod tojson;

pub use llguidance::ffi::*;
