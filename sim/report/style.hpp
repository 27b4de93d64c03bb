// The report's style sheet. Each cause of a cycle is a class with a colour.
#pragma once

#include <string_view>

namespace etsim::sim {

inline constexpr std::string_view kStyle = R"(
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #f3f5f8; margin: 0 auto;
       padding: 20px; max-width: 1200px; overflow-wrap: anywhere }
h1 { font-size: 24px; margin: 0 }
h2 { font-size: 16px; margin: 0 0 10px }
p { color: #566173; margin: 8px 0 0 }
main { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)) }
section, dl div { background: white; border: 1px solid #dce1e8; border-radius: 8px; padding: 14px 16px }
section { overflow-x: auto }
#advice, #launches, #source, #load, #findings, #notes, #elfs, #provenance, .comparison section { grid-column: 1 / -1 }
#elfs :is(th, td), #provenance td, .comparison .text { text-align: left; white-space: normal; min-width: 6em }
.comparison { margin-top: 14px }
.comparison td:has(.bar) { width: 16% }
.mismatches h2, .findings h2 { color: #b3261e }
.less { background: #2e9457 } .more { background: #c8372d }
#findings li b { color: #b3261e }
dl { display: flex; flex-wrap: wrap; gap: 14px; margin: 14px 0 }
dl div { flex: 1 1 150px; padding: 10px 16px }
dt { color: #566173 }
dd { margin: 0; font-size: 20px; font-weight: 600 }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th { color: #566173; font-weight: normal; border-bottom: 1px solid #dce1e8 }
th, td { padding: 3px 0 3px 10px; text-align: right; white-space: nowrap }
th:first-child, td:first-child { padding-left: 0; text-align: left; white-space: normal; min-width: 9em }
td:has(.bar) { width: 34% }
.absent { font-style: italic }
.bar { display: flex; height: 14px; min-width: 80px }
.legend span { display: inline-block; margin-right: 12px; font-size: 12px }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 4px }
.kernel { background: #2f6fbd } .launch, .firmware { background: #a9b3c1 }
.issued { background: #2e9457 } .sibling { background: #9bd3a8 } .fetch { background: #8462c4 }
.dependency { background: #2f6fbd } .busy_unit { background: #93bfee } .miss_l2 { background: #f6cf65 }
.miss_l3 { background: #ee9032 } .miss_dram { background: #c8372d } .replay_queue { background: #85553a }
.cache_operation { background: #e58ac0 } .barrier { background: #39424e } .tensor { background: #1fb0ad }
.atomic, .by-atomic { background: #b0256f } .tensor_load { background: #8fe0de }
.by-issue { background: #2e9457 } .by-fetch { background: #8462c4 } .by-latency { background: #f6cf65 }
.by-bank { background: #85553a } .by-mesh { background: #ee9032 } .by-dram { background: #c8372d }
.by-barrier { background: #39424e } .by-tensor { background: #1fb0ad } .by-imbalance { background: #2f6fbd }
.by-launch { background: #a9b3c1 }
ol { margin: 0; padding-left: 20px } ol li { margin-bottom: 8px } ol p { margin: 0 }
code { font-size: 12px } small { color: #566173 } summary { cursor: pointer; padding: 3px 0 }
.scrolls { max-height: 420px; overflow: auto }
.line { display: flex; flex-wrap: wrap; gap: 2px 12px; padding: 4px 0; border-top: 1px solid #dce1e8 }
.line > b { width: 3.6em } .line > div { flex: 1 1 240px } .line > div > :is(small, code) { display: block }
.maps { display: flex; flex-wrap: wrap; gap: 12px } figure { flex: 1 1 240px; margin: 0; font-size: 12px }
.maps svg { height: 132px; fill: #c8372d; background: #f3f5f8; shape-rendering: crispEdges }
svg { display: block; width: 100%; max-width: 560px; margin: auto; font-size: 10px; text-anchor: middle }
svg .end { text-anchor: end }
svg rect { fill: white; stroke: #a9b3c1 }
.router rect { stroke-dasharray: 2 2 }
.shire .shade { fill: #2f8fe0 } .memory .shade { fill: #35b06a }
.link { stroke: #ee9032 } .grid { stroke: #dce1e8 }
.roof { stroke: #1c2430; stroke-width: 2; fill: none }
.point circle { fill: #2f6fbd; stroke: white } .point text { fill: white }
)";

}  // namespace etsim::sim
