#include "support/command_line.hpp"

#include <cmath>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <stdexcept>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace support {

CommandLine::CommandLine(const std::string& description)
    : app_(std::make_unique<CLI::App>(description)) {
  option("--backend", backend_name_,
         "cpu, ptx, opencl or interpreter (default: $WEFT_BACKEND, else cpu)");
}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
}

void CommandLine::option(const std::string& name, std::optional<std::string>& value,
                         const std::string& help) {
  app_->add_option_function<std::string>(
      name, [&value](const std::string& given) { value = given; }, help);
}

void CommandLine::option(const std::string& name, std::vector<std::string>& values,
                         const std::string& help) {
  app_->add_option(name, values, help);
}

void CommandLine::option(const std::string& name, std::optional<int>& value, int least, int most,
                         const std::string& help) {
  app_->add_option(name, value, help)->check(CLI::Range(least, most));
}

void CommandLine::option(const std::string& name, double& value, double least, double most,
                         const std::string& help) {
  // NaN passes CLI11's test of a range.
  const auto refuse_nan = [](const std::string& given) {
    return std::isnan(std::strtod(given.c_str(), nullptr)) ? given + " is not a number" : "";
  };
  app_->add_option(name, value, help)->check(CLI::Range(least, most))->check(refuse_nan);
}

void CommandLine::offer_fast_math() {
  flag("--fast-math", backend_options_.fast_math,
       "Permit contraction, reassociation and approximations");
}

int CommandLine::run(int argc, char** argv, const std::function<void(const weft::Backend&)>& body) {
  app_->name(std::filesystem::path(argv[0]).filename());
  try {
    app_->parse(argc, argv);
    const weft::Backend backend = weft::backend(
        backend_name_ ? *backend_name_ : weft::default_backend().name(), backend_options_);
    std::cout << "Device: " << backend.device_name() << " (back end " << backend.name() << ")"
              << (backend_options_.fast_math ? ", with fast_math\n" : "\n");
    body(backend);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return EXIT_SUCCESS;
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::cerr << app_->get_name() << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

} // namespace support
