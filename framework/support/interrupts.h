#pragma once

namespace assay {

// From here on a closed pipe or a lost terminal costs only what is printed there.
void outlive_console();

// From here on SIGINT, SIGTERM and SIGHUP set interrupted(), upon which every wait for a worker
// ends and kills it. A job that was cut short by that has no meaningful outcome. Another signal, a
// second or more later, ends the program at once.
void handle_interrupts();
bool interrupted();

}  // namespace assay
