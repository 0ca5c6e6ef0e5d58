// A summary as JUnit XML and as a web page.
#include <map>

#include "core/dtypes.h"
#include "verif/suite/summary.h"

namespace goldref {
namespace {

constexpr std::string_view kStyle =
#include "matrix_style.inc"
    ;

// Names and messages may hold any bytes. XML has no way to write most control characters.
std::string escaped(const std::string& text) {
  std::string markup;
  for (const char c : Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>()) {
    if (std::string_view("<>&\"'\n\t").contains(c)) {
      markup += fmt::format("&#{};", static_cast<int>(c));
    } else {
      markup += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
  }
  return markup;
}

struct Cell {
  Index passed = 0;
  Index failed = 0;
  Index unsupported = 0;
  std::optional<std::size_t> group = std::nullopt;  // the first that has one of its cases

  [[nodiscard]] std::string markup() const {
    const Index all = passed + failed + unsupported;
    if (all == 0) return "<td></td>";
    const std::string_view tone = failed > 0        ? "faulty"
                                  : passed == 0     ? "absent"
                                  : unsupported > 0 ? "incomplete"
                                                    : "passed";
    const std::string count = std::to_string(failed > 0 ? failed : passed);
    return fmt::format(R"(<td class="{}" title="{} passed, {} failed, {} unsupported">{}</td>)", tone, passed, failed,
                       unsupported, group ? fmt::format(R"(<a href="#group{}">{}</a>)", *group, count) : count);
  }
};

// Each dtype has a column, then invalid models, then the cases that name no type.
constexpr int kInvalidColumn = kDTypeCount;
constexpr int kColumns = kDTypeCount + 2;
using Matrix = std::map<std::string, std::array<Cell, kColumns>>;

Cell& cellOf(Matrix& matrix, const CaseResult& result) {
  const std::optional<DType> dtype = dtypeNamed(result.dtype);
  return matrix[result.op].at(result.isInvalid ? kInvalidColumn : dtype ? std::to_underlying(*dtype) : kColumns - 1);
}

std::string tableOf(const Matrix& matrix) {
  std::vector<int> columns;
  std::string table = R"(<table class="matrix"><thead><tr><th></th>)";
  for (int column = 0; column < kColumns; ++column) {
    const auto isUsed = [&](const auto& row) { return row.second.at(column).markup() != Cell().markup(); };
    if (std::ranges::none_of(matrix, isUsed)) continue;
    columns.push_back(column);
    const std::string_view name = column < kDTypeCount       ? nameOf(static_cast<DType>(column))
                                  : column == kInvalidColumn ? "invalid models"
                                                             : "other";
    table += fmt::format(R"(<th scope="col"><span>{}</span></th>)", name);
  }
  table += "</tr></thead><tbody>\n";
  for (const auto& [op, cells] : matrix) {
    table += fmt::format(R"(<tr><th scope="row">{}</th>)", op.empty() ? "Other cases" : escaped(op));
    for (const int column : columns) table += cells.at(column).markup();
    table += "</tr>\n";
  }
  return table + "</tbody></table>";
}

}  // namespace

std::string Summary::junit() const {
  std::map<std::string, ResultList> byOperator;
  for (const CaseResult& result : results_) byOperator[result.op.empty() ? "cases" : result.op].push_back(&result);
  const auto elementOf = [&](const CaseResult* result) -> std::string_view {
    if (result->outcome == Outcome::Pass) return "";
    if (result->outcome == Outcome::Unsupported || known_.contains(result)) return "skipped";
    return result->outcome == Outcome::WrongResult || result->outcome == Outcome::InvalidAccepted ? "failure" : "error";
  };
  std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" tests=\"{}\">\n",
                                escaped(subject_), results_.size());
  for (const auto& [op, results] : byOperator) {
    const auto number = [&](std::string_view element) { return std::ranges::count(results, element, elementOf); };
    xml += fmt::format("<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
                       escaped(op), results.size(), number("failure"), number("error"), number("skipped"));
    for (const CaseResult* result : results) {
      xml += fmt::format(R"(<testcase classname="{}" name="{}" file="{}">)", escaped(op), escaped(result->name),
                         escaped(result->path));
      if (const std::string_view element = elementOf(result); !element.empty())
        xml +=
            fmt::format(R"(<{} type="{}" message="{}"/>)", element, nameOf(result->outcome), escaped(result->message));
      xml += "</testcase>\n";
    }
    xml += "</testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

std::string Summary::page() const {
  Matrix matrix;
  for (const CaseResult& result : results_) {
    Cell& cell = cellOf(matrix, result);
    ++(result.outcome == Outcome::Pass          ? cell.passed
       : result.outcome == Outcome::Unsupported ? cell.unsupported
                                                : cell.failed);
  }
  std::string groups;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const FailureGroup& group = groups_[i];
    const Outcome outcome = group.smallest().outcome;
    for (const CaseResult* result : group.cases)
      cellOf(matrix, *result).group = cellOf(matrix, *result).group.value_or(i);
    if (i == 0 || groups_[i - 1].smallest().outcome != outcome)
      groups += fmt::format(R"(<h2 class="outcome">{}</h2>)", nameOf(outcome));
    groups += fmt::format(
        R"(<div class="group" id="group{}"><h3>{} <span class="note">{} of {} cases</span></h3><p class="name">{}</p><p class="name note">{}</p></div>)"
        "\n",
        i, escaped(group.cause), group.cases.size(), std::ssize(group.cases) + group.passes,
        escaped(group.smallest().path), escaped(group.smallest().message));
  }
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>goldref test</title><style>{}</style></head>
<body><main><header class="{}"><div class="verdict"><p class="command">{}</p><h1>{}</h1></div></header>
<section><p class="legend"><span class="passed"><i></i>all pass</span><span class="incomplete"><i></i>some are unsupported</span>
<span class="absent"><i></i>all are unsupported</span><span class="faulty"><i></i>some fail</span></p>
<p class="note">A cell counts its failures, or else its passes, and leads to their likely cause and its smallest case.</p>
{}</section><section>{}</section></main></body></html>
)",
                     kStyle,
                     status() == Status::Ok            ? "passed"
                     : status() == Status::Unsupported ? "incomplete"
                                                       : "faulty",
                     escaped(subject_), tally(), tableOf(matrix), groups);
}

}  // namespace goldref
