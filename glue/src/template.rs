//! MiniJinja, set up as transformers sets up Jinja2.

use crate::jansson::{Json, to_value};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value};
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

const NAME: &str = "template";

type Write = extern "C" fn(context: *mut c_void, data: *const u8, size: usize);
type Date = extern "C" fn(format: *const c_char, out: *mut u8, capacity: usize) -> usize;

#[repr(C)]
pub enum Outcome {
    Done,
    Failed,
    OutOfFuel,
}

fn environment(source: String, date: Date) -> Result<Environment<'static>, Error> {
    let mut env = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    env.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).build()?);
    env.set_debug(false);
    env.set_recursion_limit(200);
    env.set_auto_escape_callback(|_| AutoEscape::None);
    env.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    env.add_filter("tojson", crate::tojson::tojson);
    env.add_test("iterable", |value: &Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    env.add_test("sequence", |value: &Value| {
        use ValueKind::{Map, Seq, String, Undefined};
        matches!(value.kind(), Map | Seq | String | Undefined)
    });
    env.add_function("raise_exception", |why: String| -> Result<(), Error> {
        Err(Error::new(ErrorKind::InvalidOperation, why))
    });
    env.add_function("strftime_now", move |format: String| {
        let format = CString::new(format).unwrap_or_default();
        let mut out = [0; 256];
        let size = date(format.as_ptr(), out.as_mut_ptr(), out.len());
        String::from_utf8_lossy(&out[..size]).into_owned()
    });
    env.add_template_owned(NAME, source)?;
    Ok(env)
}

/// Writes what the job gives, or else why it failed. A panic must not unwind into C.
fn report(
    write: Write,
    context: *mut c_void,
    job: impl FnOnce() -> Result<String, Error>,
) -> Outcome {
    let (outcome, text) = match catch_unwind(AssertUnwindSafe(job)) {
        Ok(Ok(text)) => (Outcome::Done, text),
        Ok(Err(error)) if error.kind() == ErrorKind::OutOfFuel => {
            (Outcome::OutOfFuel, error.to_string())
        }
        Ok(Err(error)) => (Outcome::Failed, error.to_string()),
        Err(_) => (Outcome::Failed, "MiniJinja panicked".into()),
    };
    write(context, text.as_ptr(), text.len());
    outcome
}

#[unsafe(no_mangle)]
unsafe extern "C" fn glue_template_new(
    source: *const c_char,
    date: Date,
    write: Write,
    context: *mut c_void,
) -> Option<Box<Environment<'static>>> {
    let source = unsafe { CStr::from_ptr(source) }.to_string_lossy();
    let mut made = None;
    report(write, context, || {
        made = Some(Box::new(environment(source.into_owned(), date)?));
        Ok(String::new())
    });
    made
}

#[unsafe(no_mangle)]
extern "C" fn glue_template_render(
    env: &Environment<'static>,
    variables: &Json,
    fuel: u64,
    write: Write,
    context: *mut c_void,
) -> Outcome {
    report(write, context, || {
        let mut env = env.clone();
        env.set_fuel(Some(fuel));
        env.get_template(NAME)?.render(to_value(variables))
    })
}

#[unsafe(no_mangle)]
extern "C" fn glue_template_free(_env: Option<Box<Environment<'static>>>) {}
