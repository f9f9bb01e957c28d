//! `tojson` as Python's json.dumps writes it. MiniJinja's own escapes for HTML, which no model was trained on.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

const MAX_DEPTH: usize = 128;

struct Writer<'a> {
    state: &'a State<'a, 'a>,
    indent: Option<usize>,
    comma: String,
    colon: String,
    sort_keys: bool,
    out: String,
}

fn refusal(why: &'static str) -> Error {
    Error::new(ErrorKind::InvalidOperation, why)
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> Result<(), Error> {
        self.state.consume_fuel(1 + text.len() as u64 / 16)?;
        self.out.push_str(text);
        Ok(())
    }

    fn quoted(&mut self, text: &str) -> Result<(), Error> {
        self.put(&serde_json::to_string(text).unwrap_or_default())
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Error> {
        match self.indent {
            Some(width) => self.put(&format!("\n{}", " ".repeat(width.min(64) * depth))),
            None => Ok(()),
        }
    }

    fn container(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        let mut items = Vec::new();
        for item in value.try_iter()? {
            self.state.consume_fuel(1)?;
            items.push(item);
        }
        if is_map && self.sort_keys {
            items.sort();
        }
        self.put(if is_map { "{" } else { "[" })?;
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.put(&self.comma.clone())?;
            }
            self.new_line(depth + 1)?;
            if is_map {
                self.quoted(&self.scalar(item)?)?;
                self.put(&self.colon.clone())?;
                self.value(&value.get_item(item)?, depth + 1)?;
            } else {
                self.value(item, depth + 1)?;
            }
        }
        if !items.is_empty() {
            self.new_line(depth)?;
        }
        self.put(if is_map { "}" } else { "]" })
    }

    fn scalar(&self, value: &Value) -> Result<String, Error> {
        match value.kind() {
            ValueKind::None => Ok("null".into()),
            ValueKind::Bool => Ok(value.is_true().to_string()),
            ValueKind::Number | ValueKind::String => Ok(value.to_string()),
            _ => Err(refusal("the value has no JSON form")),
        }
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        match value.kind() {
            _ if depth > MAX_DEPTH => Err(refusal("the value is nested too deeply")),
            ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => self.container(value, depth),
            ValueKind::String => self.quoted(value.as_str().unwrap_or_default()),
            _ => self.put(&self.scalar(value)?),
        }
    }
}

pub fn tojson(state: &State, value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let separators: Option<Vec<String>> = options.get("separators")?;
    let (comma, colon) = match separators.as_deref() {
        Some([comma, colon]) => (comma.as_str(), colon.as_str()),
        _ if indent.is_some() => (",", ": "),
        _ => (", ", ": "),
    };
    let mut writer = Writer {
        state,
        indent,
        comma: comma.into(),
        colon: colon.into(),
        sort_keys: options.get::<Option<bool>>("sort_keys")? == Some(true),
        out: String::new(),
    };
    writer.value(value, 0)?;
    Ok(writer.out)
}
