# Draws the CPU time and the peak memory of the four main jobs as SVG, from the figures of scripts/bench.

BEGIN {
  label["weir"] = "Weir"
  label["flink"] = "Flink"
  label["flink-rocksdb"] = "Flink, RocksDB"
  label["streams"] = "Kafka Streams"
  label["bare"] = "Bare loop"
  bar_width = 230
}

$1 ~ /^(convert|filter|hop|session)$/ && $3 == "cpu_ms" {
  job[++count] = $1
  engine[count] = $2
  cpu[count] = $4 / 1000
  if (cpu[count] > most_cpu[$1]) most_cpu[$1] = cpu[count]
}

$1 == job[count] && $2 == engine[count] && $3 == "peak_kb" {
  memory[count] = $4 / 1024
  if (memory[count] > most_memory) most_memory = memory[count]
}

function text(x, y, words, weight) {
  body = body sprintf("<text x=\"%d\" y=\"%d\" font-weight=\"%s\">%s</text>\n", x, y, weight, words)
}

function bar(x, y, share, words, colour) {
  body = body sprintf("<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"13\" fill=\"%s\"/>\n", x, y - 11, share * bar_width, colour)
  text(x + share * bar_width + 6, y, words, "normal")
}

END {
  y = 24
  text(200, y, "CPU-seconds, scaled for each job", "bold")
  text(500, y, "Peak memory, MiB", "bold")
  for (i = 1; i <= count; i++) {
    y += job[i] == job[i - 1] ? 18 : 30
    if (job[i] != job[i - 1]) text(12, y, job[i], "bold")
    colour = engine[i] == "weir" ? "#0b6bcb" : "#a6adb5"
    text(84, y, label[engine[i]], "normal")
    bar(200, y, cpu[i] / most_cpu[job[i]], sprintf("%.1f", cpu[i]), colour)
    bar(500, y, memory[i] / most_memory, sprintf("%d", memory[i]), colour)
  }
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"790\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\">\n", y + 16
  printf "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n", body
}
