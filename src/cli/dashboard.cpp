#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// The token follows a "#", which a browser sends to no server and puts in no log.
Json link_to(const std::string& url, const std::string& token) {
  return {{"url", url + "/#token=" + token}};
}

Json make_link(const Client& client, const std::optional<Value>& expires) {
  if (client.is_remote()) {
    if (expires) expires->fail("has no effect with ALLOT_SERVER: the link has ALLOT_TOKEN");
    client.get("/v1/server?brief=1");
    note("the link has your ALLOT_TOKEN in it");
    return link_to(client.address(), client.token());
  }
  const std::optional<Millis> lasts =
      expires ? read_optional_duration(*expires) : Millis{43'200'000};
  const std::string url = client.post("/v1/dashboard", Json::object()).at("url");
  if (client.get("/v1/server?brief=1").contains("kubernetes")) {
    note("the page will ask for a Kubernetes token; make one with: kubectl create token");
    return {{"url", url + "/"}};
  }
  const Json token = client.post(
      "/v1/tokens", {{"name", "dashboard"}, {"expires", lasts ? format_duration(*lasts) : "none"}});
  note("whoever has this link can run commands as " + cell(token.at("user")) +
       (lasts ? " for " + format_duration(*lasts) : "") + "; to end that: allot token revoke " +
       cell(token.at("id")));
  return link_to(url, token.at("token"));
}

int dashboard(const Arguments& arguments) {
  const Json link = make_link(connect(arguments), arguments.value("expires"));
  if (arguments.has("json")) {
    print_json(link);
  } else {
    print_line(link.at("url"));
  }
  return 0;
}

}  // namespace

Command dashboard_command() {
  return {.name = "dashboard",
          .help = "Print a link to the dashboard",
          .run = dashboard,
          .flags = {{"--expires", "DURATION", "How long the link works (default: 12h)"},
                    json_flag(),
                    socket_flag()}};
}

}  // namespace allot
