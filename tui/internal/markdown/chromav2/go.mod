module github.com/alecthomas/chroma/v2

go 1.27.0

require github.com/alecthomas/chroma/v3 v3.1.1
