fn main() -> std::process::ExitCode {
    dgkafka::cli::main()
}
