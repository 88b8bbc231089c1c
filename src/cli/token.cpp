#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* tokens_route = "/v1/tokens";

int create(const Arguments& arguments) {
  Json body = Json::object();
  if (arguments.operands.size() == 2 && arguments.has("user"))
    throw InputError("a token is for one user");
  if (arguments.operands.size() == 2) body["user"] = bytes_to_json(arguments.operands[1]);
  for (const char* key : {"user", "name"}) {
    if (const auto value = arguments.value(key)) body[key] = bytes_to_json(value->text);
  }
  if (const auto expires = arguments.value("expires")) {
    if (const auto lifetime = read_optional_duration(*expires))
      body["expires"] = format_duration(*lifetime);
  }
  const Json made = connect(arguments).post(tokens_route, body);
  if (arguments.has("json")) {
    print_json(made);
  } else {
    print_line(made.at("token"));
    note("that is token " + cell(made.at("id")) +
         ", and is not shown again. Whoever has it can run commands as " + cell(made.at("user")));
  }
  return 0;
}

int list_tokens(const Arguments& arguments) {
  const Json tokens = connect(arguments).get(tokens_route);
  if (arguments.has("json")) {
    print_json(tokens);
    return 0;
  }
  Rows rows{{"ID", "USER", "NAME", "CREATED", "EXPIRES"}};
  for (const Json& token : tokens) {
    const Json& expires = token.at("expires_at");
    rows.push_back({cell(token.at("id")), cell(token.at("user")), cell(token.at("name")),
                    time_cell(token.at("created_at")),
                    (expires.is_null() ? "never" : time_cell(expires)) +
                        (token.at("expired") == true ? " (expired)" : "")});
  }
  print_table(rows);
  return 0;
}

int revoke(const Arguments& arguments) {
  const std::string& word = arguments.operands[1];
  if (word.starts_with("allot_"))
    throw InputError("give the token's id, which `allot token list` shows, and not its secret");
  const std::int64_t id = read_integer({Value::Kind::text, "token id", word}, 0, unlimited);
  const Json answer = connect(arguments).post(tokens_route + ("/" + std::to_string(id)) + "/revoke",
                                              Json::object());
  if (arguments.has("json")) print_json(answer);
  return 0;
}

int token(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  if (words[0] == "create") return create(arguments);
  arguments.forbid({"user", "name", "expires"}, "goes with `create`");
  if (words[0] == "list" && words.size() == 1) return list_tokens(arguments);
  if (words[0] == "revoke" && words.size() == 2) return revoke(arguments);
  throw InputError("unexpected " + in_quotes(join(words, " ")) +
                   "; say `create`, `list` or `revoke ID`");
}

}  // namespace

Command token_command() {
  return {.name = "token",
          .help = "Make, list or revoke tokens, for reaching the server over TCP",
          .run = token,
          .flags = {{"--user", "NAME", "Whose it is; only root may name another (default: you)"},
                    {"--name", "TEXT", "What it is for"},
                    {"--expires", "DURATION", "How long it lasts (default: until it is revoked)"},
                    json_flag(),
                    socket_flag()},
          .operands = {"WORD", 1, 2, "`create`, `list` or `revoke ID`"}};
}

}  // namespace allot
