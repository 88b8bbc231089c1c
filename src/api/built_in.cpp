#include "api/built_in.hpp"

#include <nlohmann/json.hpp>

// The assembler finds these files in the folders that src/CMakeLists.txt names.
asm(R"(
  .pushsection .rodata
dashboard_script:
  .incbin "dashboard.js"
  .byte 0
dashboard_style:
  .incbin "dashboard.css"
  .byte 0
openapi_text:
  .incbin "openapi.yaml"
  .byte 0
  .popsection
)");
// NOLINTBEGIN(modernize-avoid-c-arrays): only the assembler knows their sizes
extern "C" const char dashboard_script[];
extern "C" const char dashboard_style[];
extern "C" const char openapi_text[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace allot {
namespace {

std::string page(const std::string& head, const std::string& body) {
  return R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>allot</title>
<link rel="icon" href="data:,">
)" + head +
         "\n<body><noscript>allot's dashboard needs JavaScript.</noscript>\n" + body + "\n";
}

}  // namespace

std::optional<Response> built_in_file(const Request& request) {
  if (request.method != "GET") return std::nullopt;
  if (request.path == "/dashboard.js")
    return Response{200, dashboard_script, "text/javascript; charset=utf-8"};
  if (request.path == "/dashboard.css")
    return Response{200, dashboard_style, "text/css; charset=utf-8"};
  if (request.path == "/v1/openapi.yaml") return Response{200, openapi_text, "application/yaml"};
  if (request.path != "/") return std::nullopt;
  return Response{200,
                  page(R"(<link rel="stylesheet" href="dashboard.css">)",
                       R"(<script src="dashboard.js"></script>)"),
                  "text/html; charset=utf-8"};
}

std::string standalone_dashboard(const Json& data) {
  // With no "<" in it, no job's name can end the element.
  std::string text;
  for (const char byte : dump(data)) text += byte == '<' ? "\\u003c" : std::string(1, byte);
  return page(R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
              R"(img-src data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'">)"
              "\n<style>" +
                  std::string(dashboard_style) + "</style>",
              R"(<script id="replays" type="application/json">)" + text + "</script>\n<script>" +
                  dashboard_script + "</script>");
}

}  // namespace allot
