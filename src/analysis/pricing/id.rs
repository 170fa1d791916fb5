//! The wrappings that clouds and gateways put around a model's id.

pub(super) const GLOBAL: &str = "global";
/// Bedrock's prefixes for the area that inference is kept in.
const AREAS: [&str; 9] = [GLOBAL, "us", "eu", "apac", "jp", "au", "ca", "in", "us-gov"];

/// The ids under which `model` may be listed, the most exact first. A row for one region is `region/id`.
pub(super) fn spellings(model: &str, region: Option<&str>) -> Vec<String> {
    let whole = model.to_ascii_lowercase();
    let last = last_part(&whole);
    let without_area = area(last).map(|area| &last[area.len() + 1..]);
    let mut ids = Vec::new();
    for id in [whole.as_str(), last].into_iter().chain(without_area) {
        ids.extend(region.map(|region| format!("{region}/{id}")));
        ids.push(id.to_owned());
    }
    ids.extend(unwrapped(without_area.unwrap_or(last)));
    // A router's table has ids such as `vendor/model`, and its replies may add a date.
    ids.extend(undated(&whole).map(str::to_owned));
    ids
}

/// The id without a vendor's prefix, or the start of an ARN.
fn last_part(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or_default()
}

/// The area of a Bedrock id such as `us.amazon.nova-pro-v1:0`.
pub(super) fn area(model: &str) -> Option<&str> {
    let (prefix, rest) = last_part(model).split_once('.')?;
    (AREAS.contains(&prefix) && rest.contains('.')).then_some(prefix)
}

/// The maker's own id, with its date and without.
fn unwrapped(name: &str) -> impl Iterator<Item = String> {
    let name = ["anthropic.", "openai."]
        .iter()
        .find_map(|vendor| name.split_once(vendor))
        .map_or(name, |(_, name)| name);
    // `-v1:0` of Bedrock, `@20250929` of Vertex and `[1m]` of Claude Code.
    let name = name.split(['@', '[']).next().unwrap_or_default();
    let is_revision =
        |end: &str| !end.is_empty() && end.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
    let name = name.rsplit_once("-v").filter(|(_, end)| is_revision(end)).map_or(name, |(name, _)| name);
    // Copilot and OpenRouter write `claude-sonnet-4.6`.
    let name = if name.starts_with("claude") { name.replace('.', "-") } else { name.to_owned() };
    let undated = undated(&name).map(str::to_owned);
    [name].into_iter().chain(undated)
}

fn undated(name: &str) -> Option<&str> {
    let without_date = ["-dddddddd", "-dddd-dd-dd"].iter().find_map(|shape| without_suffix(name, shape));
    without_date.or(name.strip_suffix("-latest"))
}

/// `d` in `shape` stands for any digit.
fn without_suffix<'a>(name: &'a str, shape: &str) -> Option<&'a str> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
    end.bytes()
        .zip(shape.bytes())
        .all(|(byte, wanted)| if wanted == b'd' { byte.is_ascii_digit() } else { byte == wanted })
        .then_some(start)
}
