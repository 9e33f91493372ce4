# Writes the C file OUTPUT, which defines what assets.h declares.
# A page in a file or a notebook cannot import, so the MODULES become one, in the order given. Their top-level names
# must therefore differ, and an import cannot rename.
function(define declaration hex)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    string(APPEND source "const ${declaration} = {${bytes}};\n")
    set(source "${source}" PARENT_SCOPE)
endfunction()

set(script "")
foreach(module ${MODULES})
    file(READ ${module} text)
    string(REGEX REPLACE "\nimport {[^}]*} from \"[^\"]*\";" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(APPEND script "\n${text}")
endforeach()

set(source "#include \"exporters/page/assets.h\"\n")
string(HEX "${script}" hex)
define("char viewer_script[]" "${hex}00")
string(SHA256 hex "${script}")
string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
string(APPEND source "const unsigned char viewer_script_sha256[32] = {${hex}};\n")
file(READ body.html hex HEX)
define("char viewer_body[]" "${hex}00")
file(READ style.css hex HEX)
file(READ jobs.css more HEX)
define("char viewer_style[]" "${hex}${more}00")
file(WRITE ${OUTPUT} "${source}")
