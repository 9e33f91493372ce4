// The viewer's files, which embed.cmake turns into C.
#pragma once

extern const char viewer_body[], viewer_style[], viewer_script[];
extern const unsigned char viewer_script_sha256[32];
