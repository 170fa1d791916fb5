//! The wrappings that clouds and gateways put around a model's id.

/// Bedrock's prefixes for inference kept inside one area.
const REGIONS: [&str; 7] = ["us", "eu", "apac", "jp", "au", "ca", "us-gov"];

/// The ids under which `model` may be listed, the most exact first.
pub(super) fn spellings(model: &str) -> Vec<String> {
    let whole = model.to_ascii_lowercase();
    let name = whole.rsplit('/').next().unwrap_or_default();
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
    let undated = ["-dddddddd", "-dddd-dd-dd"].iter().find_map(|shape| without_suffix(&name, shape));
    let undated = undated.or(name.strip_suffix("-latest")).map(str::to_owned);
    [whole, name].into_iter().chain(undated).collect()
}

/// `d` in `shape` stands for any digit.
fn without_suffix<'a>(name: &'a str, shape: &str) -> Option<&'a str> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
    end.bytes()
        .zip(shape.bytes())
        .all(|(byte, wanted)| if wanted == b'd' { byte.is_ascii_digit() } else { byte == wanted })
        .then_some(start)
}

pub(super) fn is_regional(model: &str) -> bool {
    model
        .rsplit('/')
        .next()
        .and_then(|name| name.split_once(".anthropic."))
        .is_some_and(|(prefix, _)| REGIONS.contains(&prefix))
}
