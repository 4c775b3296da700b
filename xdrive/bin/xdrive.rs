fn main() -> std::process::ExitCode {
    dgkafka::xdrive::xdrive_main()
}
