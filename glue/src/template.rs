//! MiniJinja, set up as transformers sets up Jinja2.

use crate::jansson::{Json, to_value};
use crate::limits::{Halt, Limits, within};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value};
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const NAME: &str = "template";

type Write = extern "C" fn(context: *mut c_void, data: *const u8, size: usize);
type Date = extern "C" fn(format: *const c_char, out: *mut u8, capacity: usize) -> usize;

#[repr(C)]
pub enum Outcome {
    Done,
    Failed,
    PastLimit,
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

pub struct Template {
    env: Environment<'static>,
    was_stopped: AtomicBool,
}

fn put(write: Write, context: *mut c_void, text: &str) {
    write(context, text.as_ptr(), text.len());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn glue_template_new(
    source: *const c_char,
    date: Date,
    limits: &Limits,
    write: Write,
    context: *mut c_void,
) -> Option<Box<Template>> {
    let source = unsafe { CStr::from_ptr(source) }
        .to_string_lossy()
        .into_owned();
    match within(*limits, move || environment(source, date)) {
        Ok(Ok(env)) => {
            let was_stopped = AtomicBool::new(false);
            return Some(Box::new(Template { env, was_stopped }));
        }
        Ok(Err(error)) => put(write, context, &error.to_string()),
        Err(Halt::Failed(why)) => put(write, context, &why),
        Err(Halt::Stopped) => put(write, context, "it is too intricate"),
    }
    None
}

#[unsafe(no_mangle)]
extern "C" fn glue_template_render(
    template: &Template,
    variables: &Json,
    limits: &Limits,
    write: Write,
    context: *mut c_void,
) -> Outcome {
    if template.was_stopped.load(Relaxed) {
        return Outcome::PastLimit;
    }
    let mut env = template.env.clone();
    env.set_fuel(Some(limits.fuel));
    let variables = to_value(variables);
    let job = move || match env.get_template(NAME).and_then(|it| it.render(variables)) {
        Ok(text) => (Outcome::Done, text),
        Err(error) if error.kind() == ErrorKind::OutOfFuel => (Outcome::PastLimit, String::new()),
        Err(error) => (Outcome::Failed, error.to_string()),
    };
    let (outcome, text) = match within(*limits, AssertUnwindSafe(job)) {
        Ok(finished) => finished,
        Err(Halt::Failed(why)) => (Outcome::Failed, why),
        Err(Halt::Stopped) => {
            template.was_stopped.store(true, Relaxed);
            return Outcome::PastLimit;
        }
    };
    put(write, context, &text);
    outcome
}

#[unsafe(no_mangle)]
extern "C" fn glue_template_free(_template: Option<Box<Template>>) {}
