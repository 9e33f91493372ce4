#include "base/parse.h"
#include "cli/commands.h"
#include "cli/console/options.h"
#include "exporters/push/target.h"
#include "server/server.h"

#include <stdlib.h>

static const struct options options = {
    ":h",
    (const struct option[]){{"listen", required_argument, NULL, 'l'},
                            {"data", required_argument, NULL, 'd'},
                            {"max-disk", required_argument, NULL, 'm'},
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame serve [--listen HOST:PORT] [--data DIR] [--max-disk SIZE]\n\n"
    "Takes what `cuflame run --push URL` sends, keeps it, and shows it live at URL.\n\n"
    "  --listen HOST:PORT  where to listen (default 127.0.0.1:4242)\n"
    "  --data DIR          where to keep the history (default cuflame-data)\n"
    "  --max-disk SIZE     the most that it may take; older time then gets coarser\n"
    "                      (default 1GiB)\n\n"
    "Anywhere but on loopback it needs a secret in " ENV_PUSH_TOKEN ", as do its jobs.\n" OWN_HELP};

int command_serve(int argc, char **argv) {
    const char *token = getenv(ENV_PUSH_TOKEN);
    struct server_settings settings = {"127.0.0.1:4242", "cuflame-data", token ? token : "",
                                       INT64_C(1) << 30};
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'l')
            settings.address = optarg;
        else if (option == 'd')
            settings.folder = optarg;
        else if ((settings.disk_bytes = parse_size(optarg)) < SERVER_MIN_DISK_BYTES)
            options_fail("--max-disk needs a size of at least 32MiB, such as 10GiB, not \"%s\"", optarg);
    }
    if (optind < argc)
        options_fail("serve takes only options, not \"%s\"; see cuflame serve --help", argv[optind]);
    if (!*settings.folder)
        options_fail("--data needs the name of a folder");
    struct error error;
    if (push_token_check(token, &error) < 0 || server_run(&settings, &error) < 0)
        options_fail("%s", error.text);
    return 0;
}
