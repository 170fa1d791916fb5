fn main() -> std::process::ExitCode {
    shim_cli::cli::main()
}
