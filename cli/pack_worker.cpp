#include "cli/options.h"
#include "framework/backend/machine.h"
#include "framework/backend/worker_folder.h"
#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {
namespace {

struct PackOptions {
  std::string folder;
  std::string architecture{arm_architecture};
  std::string root;
};

int pack_worker(PackOptions& options, const Program&) {
  if (options.folder.empty()) refuse("the folder's name is empty");
  make_worker_folder(options.folder, options.architecture, options.root);
  fmt::print("Copy the whole of {} to the board, and give its assay-worker there as --worker.\n",
             one_line(options.folder));
  return exit_ok;
}

}  // namespace

void define_pack_worker(CLI::App& command, Program& program) {
  PackOptions& options = run_with(command, program, pack_worker);
  command.add_option("FOLDER", options.folder, "The folder to make, or to renew")->required();
  command.add_option("--architecture", options.architecture, "The board's")
      ->transform(one_of({"aarch64", "x86_64"}))
      ->capture_default_str();
  command.add_option("--root", options.root,
                     "The root to take the C and C++ libraries from, for a plugin that needs "
                     "newer ones than the compiler's");
}

}  // namespace assay
