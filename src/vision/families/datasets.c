/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The class names of the data sets that stock models are trained on. */
#include "vision/families/family.h"

/* By category id. The detection challenge left out those that are empty here. */
static const char coco[] =
    ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,"
    "backpack,umbrella,,,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,"
    "baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,cup,fork,"
    "knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,"
    "couch,potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,"
    "microwave,oven,toaster,sink,refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,"
    "toothbrush";

static const char voc[] =
    "background,aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,diningtable,dog,horse,"
    "motorbike,person,pottedplant,sheep,sofa,train,tvmonitor";

char *nn_coco_labels(int n_classes)
{
    if (n_classes != 80 && n_classes != 91)
        return NULL;

    GString *labels = g_string_new(coco);
    if (n_classes == 80) {
        while (g_string_replace(labels, ",,", ",", 0))
            continue;
        g_string_erase(labels, 0, 1);
    }
    return g_strdelimit(g_string_free(labels, FALSE), ",", '\n');
}

char *nn_voc_labels(int n_classes)
{
    return n_classes == 21 ? g_strdelimit(g_strdup(voc), ",", '\n') : NULL;
}
