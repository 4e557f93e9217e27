#include "host/cli/commands.hpp"

namespace pqrsa::cli {

std::vector<Command> all_commands() {
  const std::vector<std::vector<Command>> families{
      {keygen_command(), join_command()},
      message_commands(),
      key_commands(),
      number_commands(),
      rsa_key_commands(),
      rsa_message_commands(),
      {audit_command()},
      paillier_commands(),
      dsa_commands(),
      machine_commands(),
  };
  std::vector<Command> commands;
  for (const std::vector<Command>& family : families)
    commands.insert(commands.end(), family.begin(), family.end());
  return commands;
}

std::string group_summary(const std::string& group) {
  static const std::map<std::string, std::string> kSummaries{
      {"kem", "Agree on a secret with the NIST submission's KEM"},
      {"blind", "Blind signatures"},
      {"key", "Inspect, check, protect, import or export a key"},
      {"math", "Batch arithmetic: primality, powers, products, division, conversion"},
      {"rsa", "Ordinary RSA in bulk"},
      {"paillier", "Paillier's additively homomorphic encryption"},
      {"dsa", "DSA in bulk"},
  };
  return kSummaries.at(group);
}

}  // namespace pqrsa::cli
