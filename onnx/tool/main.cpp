// weft-onnx: runs, explains and checks ONNX models.
#include <cstdlib>
#include <iostream>

#include <CLI/CLI.hpp>

#include "onnx/tool/commands.hpp"

int main(int argc, char** argv) {
  using namespace weft::onnx::tool;
  std::string backend_name;
  std::string model;
  Paths paths;
  std::string folder = ".";
  std::string dot;
  std::vector<std::pair<std::string, std::int64_t>> sizes;
  CheckOptions options;

  CLI::App app("Runs ONNX models on Weft.", "weft-onnx");
  app.require_subcommand(1);
  CLI::App* run = app.add_subcommand("run", "Run a model, and write its outputs as .npy files");
  CLI::App* explain = app.add_subcommand("explain", "Show which nodes go into which kernel");
  CLI::App* check = app.add_subcommand("check", "Run cases in the layout of ONNX's own tests");
  for (CLI::App* command : {&app, run, explain, check}) {
    command->add_option("--backend", backend_name,
                        "Where to run (default: what WEFT_BACKEND names, else cpu)");
  }
  for (CLI::App* command : {run, explain}) {
    command->add_option("MODEL", model, "A .onnx file")->required();
    command->add_option("INPUT", paths, "A .npy or .pb file for each input, in the model's order");
  }
  run->add_option("-o,--output", folder, "The folder to write to (default: this one)");
  explain->add_option("-o,--dot", dot, "Also write the plan to this Graphviz file");
  explain->add_option("--size", sizes, "A symbolic extent, as in batch=8 (default: 1)")
      ->delimiter('=')
      ->allow_extra_args(false)
      ->excludes("INPUT");
  check->add_option("DIR", paths, "A case, or a folder of cases")->required();
  check->add_option("--rtol", options.relative_tolerance, "Relative tolerance")
      ->capture_default_str();
  check->add_option("--atol", options.absolute_tolerance, "Absolute tolerance")
      ->capture_default_str();
  check->add_flag("--symbolic", options.is_symbolic,
                  "Know only what each model declares of its inputs, as onnx::load does");

  try {
    app.parse(argc, argv);
    const weft::Backend backend =
        backend_name.empty() ? weft::default_backend() : weft::backend(backend_name);
    if (*run) run_model(backend, model, paths, folder);
    if (*explain) explain_model(backend, model, paths, {sizes.begin(), sizes.end()}, dot);
    return !*check || check_cases(backend, paths, options) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : 2;
  } catch (const std::exception& error) {
    std::cerr << "weft-onnx: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
