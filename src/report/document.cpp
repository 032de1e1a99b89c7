#include "report/document.h"

#include <format>

#include "nodulekit/base/text.h"

namespace nodulekit::report {
namespace {

constexpr std::string_view style = R"css(
:root { color-scheme: dark; --mark: #ffbe00; }
body { font: 15px/1.45 system-ui, sans-serif; background: #14171b; color: #e4e7eb; max-width: 1100px; margin: 0 auto; padding: 16px 20px 40px; }
h1 { font-size: 20px; margin-bottom: 0; overflow-wrap: anywhere; }
h2 { font-size: 18px; margin: 32px 0 4px; border-top: 1px solid #333a43; padding-top: 14px; }
h3 { font-size: 15px; margin: 20px 0 4px; overflow-wrap: anywhere; }
p { margin: 4px 0 10px; }
a { color: #7cc0ff; }
.quiet, figcaption, footer { color: #9aa4b0; font-size: 13px; }
footer { margin-top: 32px; }
.caution { border-left: 3px solid var(--mark); padding-left: 10px; }
.table { overflow-x: auto; }
table { border-collapse: collapse; margin: 12px 0; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 5px 14px 5px 0; border-bottom: 1px solid #333a43; }
th { color: #9aa4b0; font-weight: 500; font-size: 13px; }
td:first-child a { font-size: 13px; overflow-wrap: anywhere; }
td:not(:first-child, :last-child) { white-space: nowrap; }
.row { display: grid; grid-template-columns: repeat(auto-fit, minmax(220px, 1fr)); gap: 12px; }
.row.small { max-width: 760px; }
.wide { max-width: 760px; }
figure { margin: 0; }
svg { display: block; width: 100%; background: #000; overflow: hidden; }
svg path, svg circle { fill: none; stroke: var(--mark); stroke-width: 1.5px; vector-effect: non-scaling-stroke; }
svg text { fill: var(--mark); stroke: #000; stroke-width: 3px; vector-effect: non-scaling-stroke; paint-order: stroke; }
svg text.side { fill: #fff; }
input[type=range] { width: 100%; margin: 6px 0 0; }
body:has(#outlines:not(:checked)) :is(path, .frame circle) { display: none; }
@media print { body { background: #fff; color: #000; } input { display: none; } figure { break-inside: avoid; } }
)css";

/// The wheel scrolls slices only once a picture has been clicked, so that it does not trap someone scrolling the page.
constexpr std::string_view script = R"js(
for (const stack of document.querySelectorAll('.stack')) {
  const slider = stack.querySelector('input');
  const frames = stack.querySelectorAll('.frame');
  const show = () => frames.forEach((frame, i) => { frame.hidden = i !== slider.valueAsNumber; });
  slider.addEventListener('input', show);
  stack.addEventListener('click', () => slider.focus({preventScroll: true}));
  stack.addEventListener('wheel', event => {
    if (document.activeElement === slider) {
      event.preventDefault();
      slider.valueAsNumber += Math.sign(event.deltaY);
      show();
    }
  }, {passive: false});
  show();
}
)js";

}  // namespace

std::string document(std::string_view title, std::string_view body) {
    return std::format(
        "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
        "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
        "<meta http-equiv='Content-Security-Policy' "
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
        "<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n{2}"
        "<footer>nodulekit " NODULEKIT_VERSION ". For research; not a medical device.</footer>\n<script>{3}</script>\n",
        markup_text(title), style, body, script);
}

std::string table_row(std::span<const std::string> cells, std::string_view tag) {
    std::string html = "<tr>";
    for (const std::string& cell : cells) {
        html += std::format("<{0}>{1}</{0}>", tag, cell);
    }
    return html + "</tr>\n";
}

std::string position_text(const WorldPoint& point) {
    return std::format("{:.1f}, {:.1f}, {:.1f}", point.x, point.y, point.z);
}

}  // namespace nodulekit::report
