//! Runs the mock by hand: `cargo run --example mock [FILE]`.
//! With FILE, the model has the client read that file before it answers.

#[path = "../support/mock/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod mock;

use mock::{Mock, Turn};

fn main() {
    let file = std::env::args_os().nth(1).map(|file| std::path::absolute(file).unwrap());
    let mock = Mock::start(move |prompt| {
        let request = &prompt.request;
        eprintln!("{}{} {} {} tokens", request.host, request.path(), prompt.model, prompt.input_tokens());
        Turn::step(prompt, || file.iter().map(|file| Turn::read(prompt, file)).collect())
    });
    for (name, value) in mock.environment() {
        println!("export {name}={value}");
    }
    println!("export CODEX_CA_CERTIFICATE={}", mock.ca_file().display());
    eprintln!("As a gateway, the mock is {}. Ctrl-C ends it.", mock.gateway_url("http"));
    loop {
        std::thread::park();
    }
}
