using System.IO;
using UnityEditor.AssetImporters;

namespace Kinesic.Editor
{
    [ScriptedImporter(1, "kinesic")]
    public sealed class KinesicClipImporter : ScriptedImporter
    {
        public override void OnImportAsset(AssetImportContext context)
        {
            try
            {
                KinesicClip clip = KinesicClip.FromBytes(File.ReadAllBytes(context.assetPath));
                context.AddObjectToAsset("clip", clip);
                context.SetMainObject(clip);
            }
            catch (InvalidDataException error)
            {
                context.LogImportError($"Kinesic cannot import {context.assetPath}: {error.Message}.");
            }
        }
    }
}
