//! Gemini CLI 0.72.0. It loads the nearest `.env`, where a base URL may stand, under the process's variables.

use super::route::Route;
use crate::files;

pub(super) fn route(route: &mut Route) {
    let environment = route.environment.clone();
    let folders = environment.cwd().ancestors().chain([environment.home()]);
    let mut paths = folders.flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let text = paths.find_map(|path| files::read_text(&path).ok()).unwrap_or_default();
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let name = name.trim().trim_start_matches("export ");
        if matches!(name, "GOOGLE_GEMINI_BASE_URL" | "GOOGLE_VERTEX_BASE_URL" | "CODE_ASSIST_ENDPOINT") {
            route.add_base_url(value.split_whitespace().next().map(|url| url.trim_matches(['"', '\''])));
        }
    }
}
