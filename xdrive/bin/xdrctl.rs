fn main() -> std::process::ExitCode {
    dgkafka::xdrive::xdrctl_main()
}
