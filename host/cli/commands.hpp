#pragma once

#include "host/cli/command.hpp"

namespace pqrsa::cli {

/// In the order that help lists them.
std::vector<Command> all_commands();
/// Of the commands whose names start with that word.
std::string group_summary(const std::string& group);

// Each family is defined in the file of its name.
Command audit_command();
Command keygen_command();
Command join_command();
Command status_command();
std::vector<Command> message_commands();
std::vector<Command> key_commands();
std::vector<Command> number_commands();
std::vector<Command> rsa_key_commands();
std::vector<Command> rsa_message_commands();
std::vector<Command> paillier_commands();
std::vector<Command> dsa_commands();
std::vector<Command> machine_commands();

}  // namespace pqrsa::cli
