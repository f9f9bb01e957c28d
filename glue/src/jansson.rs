//! Reads Jansson's values in place, which spares writing and parsing a whole conversation as JSON.

use minijinja::Value;
use std::ffi::{c_int, c_void};

/// The start of `json_t`.
#[repr(C)]
pub struct Json {
    kind: c_int,
}

const OBJECT: c_int = 0;
const ARRAY: c_int = 1;
const STRING: c_int = 2;
const INTEGER: c_int = 3;
const REAL: c_int = 4;
const TRUE: c_int = 5;
const FALSE: c_int = 6;

// A reference to a `Json` only ever comes from Jansson, whose getters check the kind themselves.
unsafe extern "C" {
    safe fn json_array_size(array: &Json) -> usize;
    fn json_array_get(array: &Json, index: usize) -> &Json;
    safe fn json_string_value(string: &Json) -> *const u8;
    safe fn json_string_length(string: &Json) -> usize;
    safe fn json_integer_value(integer: &Json) -> i64;
    safe fn json_real_value(real: &Json) -> f64;
    safe fn json_object_iter(object: &Json) -> *mut c_void;
    fn json_object_iter_next(object: &Json, entry: *mut c_void) -> *mut c_void;
    fn json_object_iter_key(entry: *mut c_void) -> *const u8;
    fn json_object_iter_key_len(entry: *mut c_void) -> usize;
    fn json_object_iter_value<'a>(entry: *mut c_void) -> &'a Json;
}

unsafe fn string(data: *const u8, size: usize) -> Value {
    let bytes = unsafe { std::slice::from_raw_parts(data, size) };
    match str::from_utf8(bytes) {
        Ok(text) => Value::from(text),
        Err(_) => Value::from(String::from_utf8_lossy(bytes).into_owned()),
    }
}

fn object(json: &Json) -> Value {
    let mut pairs = Vec::new();
    let mut entry = json_object_iter(json);
    while !entry.is_null() {
        unsafe {
            let key = string(json_object_iter_key(entry), json_object_iter_key_len(entry));
            pairs.push((key, to_value(json_object_iter_value(entry))));
            entry = json_object_iter_next(json, entry);
        }
    }
    Value::from_pairs(pairs)
}

pub fn to_value(json: &Json) -> Value {
    match json.kind {
        OBJECT => object(json),
        ARRAY => (0..json_array_size(json))
            .map(|index| to_value(unsafe { json_array_get(json, index) }))
            .collect(),
        STRING => unsafe { string(json_string_value(json), json_string_length(json)) },
        INTEGER => Value::from(json_integer_value(json)),
        REAL => Value::from(json_real_value(json)),
        TRUE => Value::from(true),
        FALSE => Value::from(false),
        _ => Value::from(()),
    }
}
